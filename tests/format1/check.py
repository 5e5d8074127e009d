import calc

assert calc.add(2, 3) == 5
print("all checks passed")
