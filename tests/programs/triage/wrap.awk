# Dresses a log as CI systems do: a prefix, colour, CRLF, stray bytes and other threads' lines.
# Takes -v seed=N and -v ending=LINE.
function pick(count) { return int(rand() * count) }
function prefix(    time) {
    tick += pick(900)
    time = sprintf("%02d:%02d:%02d", 9 + tick / 3600000, tick / 60000 % 60, tick / 1000 % 60)
    if (style == 1) return "Jan  2 " time " agent-7 runner[4411]: "
    if (style == 2) return "12: "
    if (style == 3) return "stress_1  | "
    if (style == 4) return sprintf("[%8.3f] ", tick / 1000)
    if (style == 5) return "2027-01-02T" time "Z " (pick(2) ? "stdout" : "stderr") " F "
    if (style == 6) return "  3>"
    if (style == 7) return "[" time "] :\t [Step 2/5] "
    if (style == 8) return sprintf("#14 %.2f ", tick / 1000)
    if (style == 9) return "I/vm      ( 812): "
    return ""
}
function say(line) {
    if (colour && pick(4) == 0) line = "\033[0;33m" line "\033[m"
    printf "%s%s%s\n", prefix(), line, crlf ? "\r" : ""
}
function chatter(    kind) {
    kind = pick(3)
    if (kind == 0) say("compiler thread " pick(9) " queued " pick(500) " methods")
    if (kind == 1) say("heartbeat: " pick(99) " s, no fatal error so far")
    if (kind == 2) say("{sweeper} freed " pick(9999) " cells (caf\351)")
}
BEGIN {
    srand(seed)
    style = pick(10); colour = pick(3) == 0; crlf = pick(3) == 0; busy = pick(3) == 0
    say("ok - assertion_failed_is_reported")
    say("installing a handler for SIGSEGV, to print Segmentation fault reports")
    for (i = 0; busy && i < 6; i++) chatter()
}
{
    say((NR == 1 && pick(4) == 0 ? "warming up ... " : "") $0)
    if (busy && pick(4) == 0) chatter()
}
END { say(ending) }
