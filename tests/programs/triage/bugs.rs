// One panic for each argument. Those whose names share a stem are near twins.
use std::hint::black_box;

#[inline(never)]
fn lower_call(n: usize) {
    assert!(n < 4 && n > 900);
}

#[inline(never)]
fn lower_return(n: usize) {
    assert!(n == 0);
}

#[inline(never)]
fn read_local(n: usize) {
    black_box(black_box(vec![1, 2])[n]);
}

#[inline(never)]
fn close_scope(n: usize) {
    panic!("scope {} still has {} live handles", n % 9, n);
}

#[inline(never)]
fn seal_block(n: usize) {
    assert_eq!(n, 1, "block b{} has unsealed predecessors", n % 7);
}

#[inline(never)]
fn seal_loop(n: usize) {
    assert_eq!(n, 1, "loop header b{} has no back edge", n % 7);
}

#[inline(never)]
fn step(bug: &str, n: usize) {
    match bug {
        "rust-call" => lower_call(n),
        "rust-return" => lower_return(n),
        "rust-local" => read_local(n),
        "rust-scope" => close_scope(n),
        "rust-block" => seal_block(n),
        _ => seal_loop(n),
    }
    black_box(n);
}

fn main() {
    let bug = std::env::args().nth(1).unwrap();
    let n = std::process::id() as usize % 90 + 5;
    if n % 2 == 0 {
        step(&bug, n);
    } else if std::thread::spawn(move || step(&bug, n)).join().is_err() {
        std::process::exit(101);
    }
}
