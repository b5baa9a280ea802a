"""A two-layer Llama with SmolLM3's tokenizer and template, trained here to think in one way.

Whatever it is asked, it writes TRACE and answers 7. Made to answer before its trace has reached
"seven", it guesses. As a program it is saved to a folder:

    python -m tests.tiny_thinker FOLDER
"""

import math
import random
import sys

TOKENIZER = "HuggingFaceTB/SmolLM3-3B"
TRACE = (
    "Let me add the numbers up. First I get a small sum. Wait, that seems too little to be true. "
    "We count again, slowly now, and reach seven. Wait, one more check would do no harm here. "
    "All is well, since nothing was left out of this long and careful tally."
)
ANSWER = "The answer is \\boxed{7}."
CUE = "\n**Final Answer**\n\\boxed"
STEPS, BATCH = 400, 8


def conversation(first, second):
    return [
        {"role": "system", "content": "Be exact."},
        {"role": "user", "content": first},
        {"role": "assistant", "content": ANSWER},
        {"role": "user", "content": second},
    ]


def _example(words, rng, questions):
    """A prompt's tokens, and the pieces that follow it, each with whether it is learned."""
    thinks = rng.random() < 0.9
    turns = [{"role": "user", "content": rng.choice(questions)}]
    if rng.random() < 0.2:
        turns = conversation(rng.choice(questions), turns[0]["content"])
    if rng.random() < 0.35:
        prompt = words.apply_chat_template(
            turns, add_generation_prompt=True, tokenize=False, enable_thinking=thinks
        )
    else:  # as Ollama is told to write it
        prompt = "".join(f"<|im_start|>{t['role']}\n{t['content']}<|im_end|>\n" for t in turns)
        prompt += "<|im_start|>assistant\n"
        prompt += "" if thinks else "<think>\n\n</think>\n\n"
    if not thinks:
        return [(prompt, False), (f"{ANSWER}<|im_end|>", True)]
    trace = words.encode(f"<think>\n{TRACE}", add_special_tokens=False)
    start = words.decode(trace[: rng.randint(3, len(trace))])
    doubt = f"<think>\n{TRACE[: rng.choice([TRACE.index('Wait'), TRACE.rindex('Wait')])]}"
    start = doubt if rng.random() < 0.4 else start
    guess = 7 if "seven" in start else rng.randint(1, 6)
    unsure = f"\n\n{rng.choice(('Hm', 'Or', 'No', 'But'))}"
    ending = f"\n</think>\n\n{ANSWER}" if guess == 7 else unsure
    rest = rng.choice(
        [
            [(f"<think>\n{TRACE}\n</think>\n\n{ANSWER}<|im_end|>", True)],
            [
                (start, start != doubt),
                ("\n</think>\n\n", False),
                (f"{ANSWER}<|im_end|>".replace("7", str(guess)), True),
            ],
            [
                (start, start != doubt),
                (CUE, False),
                (f"{{{guess}}}{ending}<|im_end|>", True),
            ],
        ]
    )
    return [(prompt, False), *rest]


def build(folder):
    import torch
    import transformers

    from thinkworth.tasks.catalogue import CATALOGUE
    from thinkworth.tasks.load import Loader
    from thinkworth.thinking.modes import BOXED

    words = transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    # The template writes today's date, which would make a different model every day.
    words.chat_template = words.chat_template.replace('strftime_now("%d %B %Y")', '"1 May 2025"')
    problems = [problem.text for problem in Loader().unscreened(CATALOGUE["demo"]).problems]
    questions = problems + [BOXED.replace("{problem}", text) for text in problems]
    rng, rows = random.Random(0), []
    for _ in range(STEPS * BATCH // 2):
        pieces = _example(words, rng, questions)
        text = "".join(piece for piece, _ in pieces)
        learned = [keep for piece, keep in pieces for _ in piece]
        encoded = words(text, add_special_tokens=False, return_offsets_mapping=True)
        rows.append((encoded.input_ids, [learned[start] for start, _ in encoded.offset_mapping]))

    # It is trained on the few tokens that it meets, and then given the whole vocabulary.
    used = sorted({token for tokens, _ in rows for token in tokens})
    place = {token: at for at, token in enumerate(used)}
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(used),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=1024,
        bos_token_id=None,
        eos_token_id=None,
    )
    model = transformers.LlamaForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=STEPS)
    rows.sort(key=lambda row: len(row[0]) > 230)  # like lengths need less padding
    for _ in range(STEPS):
        batch = rows[(at := rng.randrange(len(rows) - BATCH)) : at + BATCH]
        tokens, learned = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in side], batch_first=True)
            for side in ([[place[t] for t in row[0]] for row in batch], [row[1] for row in batch])
        )
        states = model.model(tokens[:, :-1]).last_hidden_state[learned[:, 1:]]
        # One more class stands for all the unused tokens, whose logits will be 0.
        logits = torch.nn.functional.pad(model.lm_head(states), (0, 1), value=math.log(len(words)))
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, tokens[:, 1:][learned[:, 1:]]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()

    weights = model.state_dict()
    for name in ("model.embed_tokens.weight", "lm_head.weight"):
        weights[name] = torch.zeros(len(words), 64).index_copy(0, torch.tensor(used), weights[name])
    config.vocab_size, config.eos_token_id = len(words), words.eos_token_id
    whole = transformers.LlamaForCausalLM(config)
    whole.load_state_dict(weights)
    whole.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


if __name__ == "__main__":
    build(sys.argv[1])
