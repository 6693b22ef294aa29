# What holds at every level unless a profile says otherwise.
commands:
  # What a shell script may still run at ring 3. None of them exists to start another program.
  shell_tools: ["[", base64, basename, cat, cksum, cmp, comm, cp, cut, date, diff, dirname, du, echo, expand,
                expr, factor, "false", fold, grep, head, id, join, ln, ls, md5sum, mkdir, mktemp, mv, nl,
                nproc, od, paste, printenv, printf, pwd, readlink, realpath, rev, rm, rmdir, seq, sha1sum,
                sha256sum, sha512sum, shuf, sleep, sort, stat, tac, tail, tee, test, touch, tr, "true",
                truncate, tsort, uname, uniq, wc, whoami, "yes"]
