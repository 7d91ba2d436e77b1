"""Copy SmolVLM2 with its pictures cut from 512 pixels a side to 256: python shrink_smolvlm.py FROM TO

A tile then takes 16 tokens in place of 64, and a fraction of the time, and the model still names colours.
At 128 pixels it no longer does. Each picture is also kept to one tile, where the original makes up to 17.
"""

import json
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

SIDE = 256
POSITIONS = "model.vision_model.embeddings.position_embedding.weight"


@contextmanager
def edited(path):
    settings = json.loads(path.read_text("utf-8"))
    yield settings
    path.write_text(json.dumps(settings, indent=2), "utf-8")


source, target = map(Path, sys.argv[1:])
shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.safetensors", ".*"), dirs_exist_ok=True)

with edited(target / "config.json") as config:
    vision = config["vision_config"]
    before, after = (side // vision["patch_size"] for side in (vision["image_size"], SIDE))
    vision["image_size"] = SIDE
with edited(target / "preprocessor_config.json") as pictures:
    for size in (pictures["size"], pictures["max_image_size"], pictures["video_sampling"]["video_size"]):
        size["longest_edge"] = SIDE
with edited(target / "processor_config.json") as processor:
    processor["image_seq_len"] = (after // config["scale_factor"]) ** 2

weights = load_file(source / "model.safetensors")
grid = weights[POSITIONS].T.reshape(1, -1, before, before)
weights[POSITIONS] = torch.nn.functional.adaptive_avg_pool2d(grid, after).flatten(2)[0].T.contiguous()
save_file(weights, target / "model.safetensors", {"format": "pt"})
