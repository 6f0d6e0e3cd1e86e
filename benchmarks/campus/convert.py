"""Turn the campus data set into a Home Assistant configuration folder."""

import argparse
from pathlib import Path

from tests.analysis.campus.convert import Converter
from tests.analysis.campus.dataset import read_campus

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campus", type=Path, help="holds services/ and policies/")
    parser.add_argument("output", type=Path, help="the folder to write")
    arguments = parser.parse_args()
    Converter(read_campus(arguments.campus)).write(arguments.output)
