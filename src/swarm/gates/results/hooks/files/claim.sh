# Keeps the hooks from whatever the tests start.
export DROVER_IN_TEST="$drover_hooks"
case $PATH in *"$drover_hooks/bin:"*) PATH=${PATH%%"$drover_hooks/bin:"*}${PATH#*"$drover_hooks/bin:"} ;; esac
