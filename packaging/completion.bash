# shellcheck shell=bash
# Completion for farm, from its own help. In zsh: autoload bashcompinit; bashcompinit; source THIS.

_farm_words() {
    local at=1 folder=. word=$1 before=$2 usage
    if [ "${COMP_WORDS[1]}" = -C ]; then folder=${COMP_WORDS[2]:-.} at=3; fi
    local farm=("${COMP_WORDS[0]}" -C "${folder/#\~/$HOME}") command=${COMP_WORDS[at]:-}
    [ "$before" != = ] || before=${COMP_WORDS[COMP_CWORD - 2]} # Bash splits --arch=arm32.

    [ "$COMP_CWORD" -ge "$at" ] || return 0
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
    if [ "$COMP_CWORD" = "$at" ] || [ "$command" = help ]; then
        "${farm[@]}" help | awk '/^  [a-z]/ { print $1 }'
        [[ $word != -* ]] || echo --help --version
        return
    fi
    case $before:$word in
    --arch:*) echo arm32 x86-32 x86-64 aarch64 ;;
    --engine:*) echo qemu-user native libvirt ;;
    *:-*) "${farm[@]}" help "$command" | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' ;;
    "$command":*)
        usage=$("${farm[@]}" help "$command" | sed -n "2s/^  farm $command//p")
        case $usage in
        *CLUSTER*) "${farm[@]}" clusters | awk '$1 ~ /^[0-9]+$/ { print $1 }' ;;
        *\|*) grep -oE '[a-z][a-z0-9]*' <<<"$usage" ;;
        esac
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
