"""`SCRIPT echo ...`: the shared nnU-Net script, with its model folder in the one file that `score.py` keeps."""

import shutil
import subprocess
import sys
import tempfile

if __name__ == "__main__":
    words = sys.argv[1:]
    training = words[2] == "train"
    at = words.index("--out" if training else "--model") + 1
    with tempfile.TemporaryDirectory() as folder:
        model, words[at] = words[at], f"{folder}/model"
        if not training:
            shutil.unpack_archive(model, words[at], "zip")
        subprocess.run([sys.executable, *words], check=True)
        if training:
            shutil.move(shutil.make_archive(words[at], "zip", words[at]), model)
