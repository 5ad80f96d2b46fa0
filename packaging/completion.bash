# shellcheck shell=bash
# Completion for farm, from its own help. In zsh: autoload bashcompinit; bashcompinit; source THIS.

_farm_words() {
    local at=1 folder=.
    if [ "${COMP_WORDS[1]}" = -C ]; then folder=${COMP_WORDS[2]:-.} at=3; fi
    local farm=("${COMP_WORDS[0]}" -C "$folder") command=${COMP_WORDS[at]:-}

    [ "$COMP_CWORD" -ge "$at" ] || return 0
    if [ "$COMP_CWORD" = "$at" ] || [ "$command" = help ]; then
        "${farm[@]}" help | awk '/^  [a-z]/ { print $1 }'
        return
    fi
    case $2:$1 in
    --arch:*) echo arm32 x86-32 x86-64 aarch64 ;;
    --engine:*) echo qemu-user native libvirt ;;
    *:-*) "${farm[@]}" help "$command" | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' ;;
    "$command":*)
        if "${farm[@]}" help "$command" | grep -q "farm $command .*CLUSTER"; then
            "${farm[@]}" clusters | awk '$1 ~ /^[0-9]+$/ { print $1 }'
        fi
        ;;
    esac
}

_farm() {
    local word=${COMP_WORDS[COMP_CWORD]} choice
    COMPREPLY=()
    for choice in $(_farm_words "$word" "${COMP_WORDS[COMP_CWORD - 1]}" 2>/dev/null); do
        [[ $choice != "$word"* ]] || COMPREPLY+=("$choice")
    done
}

complete -o default -F _farm farm
