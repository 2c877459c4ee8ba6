"""Make a steering vector as another tool would, and save it in repeng's and llama.cpp's format.

python examples/own_vector.py
steergauge steer sea.gguf --model HuggingFaceTB/SmolLM2-135M-Instruct --strength 1
"""

from gguf import GGUFWriter

from steergauge import LanguageModel

SEA = ["ocean", "sea", "waves", "ship", "sailor", "beach", "harbour", "whale"]
OTHER = ["desk", "road", "meeting", "paper", "teacher", "kitchen", "market", "idea"]


def save_vector(lm: LanguageModel, layer: int, path: str) -> None:
    sea, other = (
        lm.capture([f"I was thinking about the {word}" for word in words], [layer], chat=False)[layer]
        for words in (SEA, OTHER)
    )
    writer = GGUFWriter(path, "controlvector")
    writer.add_tensor(f"direction.{layer}", (sea.mean(0) - other.mean(0)).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    save_vector(LanguageModel.load("HuggingFaceTB/SmolLM2-135M-Instruct"), 16, "sea.gguf")
