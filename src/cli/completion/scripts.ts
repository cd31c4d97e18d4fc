// Each script hands the words typed so far to drover, and falls back to file names when it suggests nothing.

export const COMPLETION_SCRIPTS = {
  bash: `_drover() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    COMPREPLY+=("$word")
  done < <(drover completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _drover drover`,

  zsh: `#compdef drover
_drover() {
  local -a found
  found=(\${(f)"$(drover completion zsh -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=(\${found/$'\\t'/:})
  if (( $#found )); then _describe drover found; else _files; fi
}
if [[ $funcstack[1] == _drover ]]; then _drover "$@"; else compdef _drover drover; fi`,

  fish: `function __drover_complete
    set -l typed (commandline -opc)
    set -l current (commandline -ct)
    set -l found (drover completion fish -- $typed[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c drover -f -a '(__drover_complete)'`,
} as const;
