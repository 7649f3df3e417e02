#!/bin/sh
# Trains what docs/models.md reports. Started again after an interruption, it resumes.
#
#   packaging/models/train.sh DATA WORK TARGET
#
# DATA holds prostate/cohort.npz, nodules/cohort.csv and tumours/cohort.csv. WORK takes checkpoints
# and results. TARGET is a bundled model's name, which replaces it in resources/models, or
# label-table, or schedules.
set -eu
usage="usage: $0 DATA WORK TARGET"
data=${1:?$usage} work=${2:?$usage} target=${3:?$usage}
here=$(dirname "$0")

run() {
    folder=$work/$1
    shift
    lesionlens train --schedule short "$@" --checkpoints "$work/checkpoints" -o "$folder"
}

train() {
    run "$@" --batch-size 32 --inner-folds 2
}

nodules() {
    train "$@" "$data/nodules/cohort.csv" --preset lung-nodule \
        --backbone resnet18.a1_in1k --stages 3 --input-px 48 --any-orientation \
        --smallest-crop 0.8 --learning-rate 1e-3
}
byol_alone="--method byol --pretrain-epochs 30 --pretrain-learning-rate 1e-3"
byol_after_imagenet="--method byol --start imagenet --pretrain-epochs 10"

case $target in
prostate-significance)
    train "$target" "$data/prostate/cohort.npz" --preset "$target" --about "$here/$target.json" \
        --method classtta --backbone resnet18.a1_in1k --start imagenet --stages 3 --input-px 48 \
        --zoom 1,2,2 --stretch-bright --epochs 25 --learning-rate 1e-3 --repeats 3
    ;;
prostate-aggressiveness)
    train "$target" "$data/prostate/cohort.npz" --preset "$target" --about "$here/$target.json" \
        --method classtta --backbone efficientnet_b0 --start random --input-px 48 \
        --zoom 1,2,2 --stretch-bright --epochs 40 --learning-rate 1e-3 --repeats 3
    ;;
lung-nodule)
    nodules "$target" --about "$here/$target.json" $byol_after_imagenet --epochs 20 --one-click
    ;;
egfr-ct)
    run imagenet-start "$data/tumours/cohort.csv" --preset egfr --method classtta --start imagenet
    run "$target" "$data/tumours/cohort.csv" --preset egfr --about "$here/$target.json" \
        --pretrain-on "$data/nodules/cohort.csv" --versus "$work/imagenet-start" --split-by site
    ;;
schedules)
    # Each later run prints its gain over the first, on the same folds. The last needs a GPU.
    set -- "$data/nodules/cohort.csv" --preset lung-nodule --no-radiomics --inner-folds 2
    run short-schedule "$@"
    run articles-epochs "$@" --pretrain-epochs 200 --epochs 100 --versus "$work/short-schedule"
    run articles-schedule "$@" --schedule article --versus "$work/short-schedule"
    exit
    ;;
label-table)
    # A fifth of the labels gets the article's 100 epochs, and so about as many steps as all.
    for share in "20 --label-fraction 0.2 --epochs 100" "100 --epochs 20"; do
        set -- $share
        percent=$1
        shift
        nodules "byol-$percent" "$@" $byol_alone
        nodules "both-$percent" "$@" $byol_after_imagenet
        nodules "random-$percent" "$@" --method classtta --start random
        nodules "imagenet-$percent" "$@" --method classtta --start imagenet
    done
    exec python "$here/label_table.py" "$work"
    ;;
*)
    echo "$0: no target is called $target." >&2
    exit 1
    ;;
esac

bundled=$here/../../resources/models/$target
mkdir -p "$bundled"
for file in card.json weights.safetensors network.onnx report.html; do
    cp "$work/$target/$file" "$bundled"
done
