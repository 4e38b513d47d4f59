#!/usr/bin/env bash
# Install, then train both models on a toy corpus, translate, and measure quality and latency.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh
export PATH="$PWD/.venv/bin:$PATH"

mkdir -p runs
out=$(mktemp -d runs/quickstart.XXXX)

show() { printf '\n\033[1m$ %s\033[0m\n' "$*"; }
run() { show "$@"; "$@"; }
# Run a talkative command, keep its log, and print only the lines that match.
brief() {
    local pattern=$1 log="$out/log.txt"
    shift
    show "$@"
    if ! "$@" 2>&1 | tee -a "$log" | { grep --line-buffered -o -E "$pattern" || true; }; then
        tail -n 20 "$log" >&2
        exit 1
    fi
}

run python examples/toy/make_corpus.py "$out/corpus"
run slt prepare table --train "$out/corpus/train.tsv" --dev "$out/corpus/dev.tsv" --test "$out/corpus/test.tsv" \
    --frame-ms 80 --teacher none --out "$out/data"

# The toy corpus is easy, so a short training is enough.
short=optimization.max_update=250

echo
echo "GASLT translates whole sentences."
run slt train "$out/data" --out "$out/gaslt" "$short"
run slt evaluate "$out/gaslt/model.pt" "$out/data" --blind
run slt translate "$out/gaslt/model.pt" "$out/corpus/clips/test-0.npy" --format srt
brief 'BLEU-1.*' fairseq-generate "$out/data" --user-dir slt_fairseq --task sign_to_text --path "$out/gaslt/model.pt"

echo
echo "SimulSLT writes while the signer is signing."
run slt train "$out/data" --out "$out/simulslt" --live "$short"
brief '^ *(BLEU|[0-9.]+ +[0-9]).*' simuleval --agent-class slt_fairseq.simul.SignAgent \
    --checkpoint "$out/simulslt/model.pt" --live --prepared "$out/data" --split test \
    --output "$out/simuleval" --no-progress-bar

echo
echo "Latencies are in milliseconds, and AP is a ratio. The models and their logs are in $out."
