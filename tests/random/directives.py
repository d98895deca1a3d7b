"""Directives that may stand anywhere, since they change how a derivative is computed and not its value."""

import random


def with_directives(name: str, text: str, seed: int) -> str:
    chance = random.Random(seed)
    comment = "// $AD " if name.endswith(".c") else "!$AD "
    lines: list[str] = []
    open_pieces = 0
    for line in text.splitlines():
        # Under OpenMP, gfortran reads `!$` within a statement as code.
        if lines and lines[-1].endswith("&"):
            lines.append(line)
            continue
        if open_pieces and chance.random() < 0.15:
            open_pieces -= 1
            lines.append(comment + "CHECKPOINT-END")
        if chance.random() < 0.15:
            open_pieces += 1
            lines.append(comment + "CHECKPOINT-START")
        if line.lstrip().startswith(("for ", "while ", "do ")) and chance.random() < 0.2:
            lines.append(comment + f"BINOMIAL-CKP n {chance.randint(1, 3)} 1")
        if chance.random() < 0.1:
            lines.append(comment + "NOCHECKPOINT")
        lines.append(line)
    return "\n".join(lines + [comment + "CHECKPOINT-END"] * open_pieces) + "\n"
