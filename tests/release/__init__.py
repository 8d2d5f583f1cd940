"""What the releases promised. Their programs and pickles must keep working.

Everything in the folders here is frozen. If a change breaks one of these tests, mend the change,
unless CHANGELOG.md lists the break.

    programs/        the test programs of release 0.1.0, whose comments give their results. Those
                     that tests/programs still holds word for word are run there
    examples/        its examples, which `calls.py` calls
    stored/          what it wrote when `record.py` was run: results, names, modules and pickles
    stored/618bcc4/  the same for that release, with programs that use what it added
"""
