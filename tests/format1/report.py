import argparse, sys

parser = argparse.ArgumentParser()
parser.add_argument("file")
parser.add_argument("--encoding", default="utf-8")
parser.add_argument("--lenient", action="store_true")
options = parser.parse_args()
rows, amounts = open(options.file, "rb").read().splitlines(), []
for number, row in enumerate(rows, 1):
    try:
        amounts.append(int(row.decode(options.encoding).split(",")[1]))
    except UnicodeDecodeError:
        if not options.lenient:
            sys.exit(f"error: row {number} is not valid {options.encoding}")
print(f"read {len(amounts)} of {len(rows)} rows, total {sum(amounts)}")
