"""What whole-output scoring credits among recorded replies that ended inside their trace.

python -m benchmarks.grader_unfinished        # needs the `bench` extra
"""

from collections import defaultdict

from benchmarks.grader_data import RecordedReply, recorded
from benchmarks.grader_peer import ours, peer
from thinkworth import grade

CAPPED = "r1-distill_qwq_capped_math500_gsm8k"


def main() -> None:
    groups: defaultdict[tuple[str, str], list[RecordedReply]] = defaultdict(list)
    for reply in recorded():
        if reply.file == CAPPED:
            groups[reply.model.rpartition("/")[2], reply.benchmark].append(reply)
    print(
        "| Model | Task | Replies | Accuracy | Unfinished "
        "| Ours, cut known | Ours, cut unknown | Math-Verify |"
    )
    print("|---|---|" + "---:|" * 6)
    for (model, benchmark), replies in sorted(groups.items()):
        unfinished = [reply for reply in replies if reply.final is None]
        correct = sum(ours(r.final, r.gold) for r in replies if r.final is not None)
        credited = (
            sum(
                grade(r.whole, r.gold, "whole", finish_reason="length").correct for r in unfinished
            ),
            sum(ours(r.whole, r.gold) for r in unfinished),
            sum(peer(r.whole, r.gold) for r in unfinished),
        )
        gains = " | ".join(f"{n} (+{100 * n / len(replies):.1f})" for n in credited)
        size = f"{len(replies)} | {correct / len(replies):.1%} | {len(unfinished)}"
        print(f"| {model} | {benchmark} | {size} | {gains} |")


if __name__ == "__main__":
    main()
