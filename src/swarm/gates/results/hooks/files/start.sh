# Read by the shell that runs the verify command, after settings.sh. It turns each runner's hook on.

# For a shim that is started with another PATH.
printf %s "$PATH" > "$drover_hooks/path"
for drover_name in node go; do
  if command -v $drover_name > /dev/null; then ln -s ../shim "$drover_hooks/bin/$drover_name"; fi
done
export PATH="$drover_hooks/bin:$PATH"
export NODE_OPTIONS="$drover_preload${NODE_OPTIONS:+ $NODE_OPTIONS}"

# pytest finds the plug-in as it would an installed one. If PYTEST_PLUGINS named it, `PYTHONPATH=src pytest` would fail.
export DROVER_PYTEST_PLUGIN="$drover_hooks/python"
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$DROVER_PYTEST_PLUGIN"

# A run that these replay from their cache has no results.
export TURBO_FORCE=true NX_SKIP_NX_CACHE=true

if [ -n "$drover_cargo_variables" ]; then
  # Unlike dash, bash passes on a variable such as CARGO_BIN_EXE_my-tool.
  drover_shell=$(command -v bash || echo /bin/sh)
  for drover_name in $drover_cargo_variables; do export "$drover_name=$drover_shell $drover_cargo_runner"; done
  export RUSTDOC="${RUSTDOC:-$drover_hooks/rustdoc}"
fi
