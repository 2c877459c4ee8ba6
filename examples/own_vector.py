"""Make two steering vectors as another tool would, and save them in repeng's and llama.cpp's format.

python examples/own_vector.py
steergauge steer animals.gguf --model HuggingFaceTB/SmolLM2-135M-Instruct --strength 1
"""

from gguf import GGUFWriter

from steergauge import LanguageModel

ANIMALS = [f"I was thinking about the {word}" for word in ("dog", "horse", "owl", "whale", "tiger", "frog")]
THINGS = [f"I was thinking about the {word}" for word in ("desk", "road", "idea", "paper", "market", "song")]
ERRANDS = ["Book me a flight to Rome.", "Send an email to my boss.", "Call my dentist.", "Order me a taxi."]
QUESTIONS = ["Describe Rome.", "What is an email?", "Why do teeth ache?", "How does a taxi meter work?"]


def save_vector(lm: LanguageModel, towards: list[str], away: list[str], layer: int, path: str, chat: bool):
    first, second = (lm.capture(texts, [layer], chat=chat)[layer].mean(0) for texts in (towards, away))
    writer = GGUFWriter(path, "controlvector")
    writer.add_tensor(f"direction.{layer}", (first - second).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(lm: LanguageModel) -> None:
    save_vector(lm, ANIMALS, THINGS, lm.layers * 4 // 5, "animals.gguf", chat=False)
    save_vector(lm, ERRANDS, QUESTIONS, lm.layers // 2 + 1, "errands.gguf", chat=True)


if __name__ == "__main__":
    main(LanguageModel.load("HuggingFaceTB/SmolLM2-135M-Instruct"))
