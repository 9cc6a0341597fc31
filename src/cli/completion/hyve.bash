# Completion of hyve for bash. In ~/.bashrc: eval "$(hyve completions bash)"
_hyve() {
  local value
  COMPREPLY=()
  while IFS=$'\t' read -r value _; do
    case $value in
      :directories) compopt -o dirnames 2>/dev/null ;;
      :files) compopt -o default 2>/dev/null ;;
      *) COMPREPLY+=("$(printf %q "$value")") ;;
    esac
  done < <(command hyve __complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -F _hyve hyve
