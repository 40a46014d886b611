#!/usr/bin/env bash
# Records an expert and trains a small ACT on it: train.sh PYTHON FOLDER [UPDATES] [EPISODES]
# PYTHON is LeRobot's interpreter. Nothing is uploaded, and no tracker is started.
set -euo pipefail
python=$1 folder=$2 updates=${3:-1500} episodes=${4:-100}
export HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1 HF_DATASETS_DISABLE_PROGRESS_BARS=1
export HF_DATASETS_CACHE=$folder/cache OMP_NUM_THREADS=1

"$python" "$(dirname "$0")/record_expert.py" "$folder/data" "$episodes"
"$(dirname "$python")/lerobot-train" --output_dir="$folder/act" --seed=1000 \
    --dataset.repo_id=local/pick_place --dataset.root="$folder/data" \
    --steps="$updates" --save_freq=250 --log_freq=250 --batch_size=64 --num_workers=0 \
    --trackio.enable=false --policy.push_to_hub=false \
    --policy.type=act --policy.device=cpu --policy.chunk_size=10 --policy.n_action_steps=5 \
    --policy.dim_model=64 --policy.n_heads=4 --policy.dim_feedforward=256 \
    --policy.n_encoder_layers=2 --policy.use_vae=false --policy.dropout=0 \
    --policy.optimizer_lr=1e-3 --policy.optimizer_fused=true \
    --policy.pretrained_backbone_weights=null
