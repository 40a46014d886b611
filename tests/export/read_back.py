"""Prints what LeRobot's own loader or Rerun's own reader finds: read_back.py TOOL PATH"""

import json
import sys


def lerobot(folder):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    data = LeRobotDataset("local/export", root=folder, video_backend="pyav")
    frames = [
        {
            key: [[*value.shape], float(value.mean()) * 255]
            if "images" in key
            else getattr(value, "tolist", lambda value=value: value)()
            for key, value in frame.items()
        }
        for frame in map(data.__getitem__, range(len(data)))
    ]
    verdicts = [
        (e.get("robotrial/attempt"), e.get("robotrial/success")) for e in data.meta.episodes
    ]
    return {"frames": frames, "verdicts": verdicts, "fps": data.fps}


def edited(folder):
    from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    data = LeRobotDataset("local/export", root=folder, video_backend="pyav")
    delete_episodes(data, [0, 2], f"{folder}-fewer")
    merge_datasets([data, data], "local/twice", f"{folder}-twice")
    return {each: lerobot(f"{folder}{each}") for each in ("", "-fewer", "-twice")}


def rerun(path):
    from rerun.chunk import RrdReader

    found = {}
    for chunk in RrdReader(path).stream():
        batch = chunk.to_record_batch()
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            values = column.cast("int64") if name == "time" else column
            if name in ("time", "step") or ":" in name:
                found.setdefault(str(chunk.entity_path), {}).setdefault(name, [])
                found[str(chunk.entity_path)][name] += values.to_pylist()
    return found


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](sys.argv[2]), default=str))
