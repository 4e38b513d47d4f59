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

task=("$out/data" --user-dir slt_fairseq --task sign_to_text)
training=(--embed-dim 96 --ffn-dim 256 --dropout 0.1 --label-smoothing 0.1 --batch-size 32
    --optimizer adam_l2 --weight-decay 0 --lr 0.003 --lr-scheduler polynomial_decay --warmup-updates 100
    --max-update 800 --total-num-update 800 --validate-interval 5 --save-interval 5 --log-format simple)
scores='bleu4 [0-9.]+ \| rouge_l [0-9.]+ \| wer [0-9.]+|done training.*'

echo
echo "GASLT translates whole clips. Knowledge transfer is off here, since its teacher is a 500 MB download."
brief "$scores" fairseq-train "${task[@]}" --arch gaslt_small --criterion label_smoothed_kt --kt-weight 0 \
    "${training[@]}" --save-dir "$out/gaslt"
brief 'Translated.*' fairseq-generate "${task[@]}" --path "$out/gaslt/checkpoint_best.pt" --results-path "$out/gaslt"
paste -d '\n' <(sed 's/^/reference:   /; 5q' "$out/gaslt/test.ref") <(sed 's/^/translation: /; 5q' "$out/gaslt/test.hyp")
run slt score --hyp "$out/gaslt/test.hyp" --ref "$out/gaslt/test.ref"

echo
echo "SimulSLT writes while the signer is signing."
brief "$scores" fairseq-train "${task[@]}" --arch simulslt_small --criterion ctc_distillation --waitk 2,3,4 \
    "${training[@]}" --save-dir "$out/simulslt"
run slt translate "$out/simulslt/checkpoint_best.pt" "$out/corpus/clips/test-0.npy" --waitk 3 --format vtt
brief '^ *(BLEU|[0-9.]+ +[0-9]).*' simuleval --agent-class slt_fairseq.simul.SignAgent \
    --checkpoint "$out/simulslt/checkpoint_best.pt" --waitk 3 --prepared "$out/data" --split test \
    --output "$out/simuleval" --no-progress-bar

echo
echo "Latencies are in milliseconds, and AP is a ratio. The models and the full log are in $out."
