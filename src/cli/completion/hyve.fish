# Completion of hyve for fish: hyve completions fish >~/.config/fish/completions/hyve.fish
function __hyve_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    for line in (command hyve __complete -- $words[2..] "$current" 2>/dev/null)
        switch $line
            case :directories
                __fish_complete_directories "$current"
            case :files
                __fish_complete_path "$current"
            case '*'
                printf '%s\n' $line
        end
    end
end
complete -c hyve -f -a '(__hyve_complete)'
