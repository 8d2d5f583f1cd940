"""What release 0.1.0 promised. Its programs, modules and pickles must keep working.

Everything in the folders here is frozen. If a change breaks one of these tests, mend the change.

    programs/   its test programs, whose comments give their results
    examples/   its examples, which `calls.py` calls
    stored/     what it wrote when `record.py` was run: results, names, modules and pickles
"""
