# shellcheck shell=bash
# Completes gpufft's commands, options, settings and choices, which the program itself lists.

_gpufft() {
  local line=${COMP_LINE:0:COMP_POINT} words word
  local typed=${line##*[[:space:]]}
  read -ra words <<<"${line%"$typed"}"
  COMPREPLY=()
  # With no reply, bash completes the names of files.
  [[ ${words[-1]} != -o && ${words[-1]} != --output ]] || return 0
  while read -r word; do
    [[ $word == "$typed"* ]] || continue
    if [[ $typed == *=* ]]; then
      [[ $word == *= ]] || COMPREPLY+=("${word#*=}")
    elif [[ $word != *=?* ]]; then
      COMPREPLY+=("$word")
    fi
  done < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
  if ((${#words[@]} > 1 && ${#COMPREPLY[@]} > 0)) && [[ $typed != *=* ]]; then
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$typed")
    compopt -o filenames 2>/dev/null
    [[ ${COMPREPLY[*]} != *= ]] || compopt +o filenames -o nospace 2>/dev/null
  fi
  return 0
}

complete -o default -F _gpufft gpufft
