#!/usr/bin/env bash
# Put the program in this folder into the desktop's menu. Run it again after moving the folder.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
menu="${XDG_DATA_HOME:-$HOME/.local/share}/applications"
entry=$(<"$here/echoapp.desktop")
mkdir -p "$menu"
printf '%s\n' "${entry//@HERE@/"$here"}" >"$menu/echoapp.desktop"
echo "Added $menu/echoapp.desktop"
