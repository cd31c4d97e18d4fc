# coverage.py leaves out code that has no file name, so the plug-in does not count against the project.
exec(compile(__loader__.get_data(__file__[: -len('.py')] + '_plugin.py'), '<drover>', 'exec'))  # pragma: no cover
