#compdef hyve
# Completion of hyve for zsh. In ~/.zshrc, after compinit: eval "$(hyve completions zsh)"
_hyve() {
  local line
  local -a candidates
  for line in "${(@f)$(command hyve __complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)}"; do
    case $line in
      :directories) compset -P '--*='; _files -/; return ;;
      :files) compset -P '--*='; _files; return ;;
      *$'\t'?*) candidates+=("${${line%%$'\t'*}//:/\\:}:${line#*$'\t'}") ;;
      ?*) candidates+=("${${line%%$'\t'*}//:/\\:}") ;;
    esac
  done
  _describe hyve candidates
}

# As a file named _hyve in $fpath, this whole script is the function's first call.
if [[ $funcstack[1] == _hyve ]]; then _hyve "$@"; else compdef _hyve hyve; fi
