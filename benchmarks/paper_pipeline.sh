#!/usr/bin/env bash
# The paper's whole method on a real model, with its own hidden states. About an hour on two cores.
#
#     benchmarks/paper_pipeline.sh FOLDER [--base-url URL]
#
# Without a server the model runs in process. The hidden states always do.
set -euo pipefail
folder=$1
shift
run=(thinkworth run --model HuggingFaceTB/SmolLM2-360M-Instruct --max-tokens 160 "$@")

python "$(dirname "$0")/word_problems.py" "$folder"
for part in train test; do
    "${run[@]}" "$folder/sums_$part.jsonl" --mode both --samples 2 --out "$folder/$part"
done
thinkworth train "$folder/train" --method thinkswitcher --threshold 0.05 --out "$folder/paper"
thinkworth train "$folder/train" --out "$folder/default"
thinkworth curve "$folder/test" --switcher "$folder/paper" --switcher "$folder/default"
"${run[@]}" "$folder/sums_test.jsonl" --switcher "$folder/paper" --seed 1 --out "$folder/live"
