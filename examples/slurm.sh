#!/bin/bash
#SBATCH --nodes=4 --ntasks-per-node=1 --gpus-per-node=8 --exclusive
# A study on a Ray cluster under Slurm. This script has not been run.
# Every node reads ~/.ray/auth_token, or the file that RAY_AUTH_TOKEN_PATH names: copy it unless homes are shared.
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
ray get-auth-token --generate > /dev/null  # it prints the token, which must stay out of the job's log

srun --nodes=1 --ntasks=1 --nodelist="$head" ray start --head --port=6379 --block &
sleep 20
srun --nodes=3 --ntasks=3 --exclude="$head" ray start --address="$head:6379" --block &
sleep 20  # workers are counted once, so every node must have joined

steergauge run maxbench-llama-3.1-8b --out runs/llama --ray-address "$head:6379"
