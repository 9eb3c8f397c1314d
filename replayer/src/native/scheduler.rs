//! Gives each recorded thread a thread of its own, and lets one run at a time.
//!
//! The whole replay is a baton. The thread that holds it reads on until it meets another thread's
//! call, so a trace pays for a change of thread only where the program had one.

use std::collections::hash_map::Entry;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

/// Why a thread gives up the baton.
pub enum Pause {
    /// The next call is this thread's.
    Turn(u32),
    /// This thread has ended.
    Exit(u32),
    End,
}

/// Work that moves from thread to thread.
pub trait Baton: Send + 'static {
    /// Works until it needs a thread other than `thread`.
    fn run(&mut self, thread: Option<u32>) -> Result<Pause>;
}

struct Race<B> {
    baton: B,
    runners: FxHashMap<u32, Runner<B>>,
}

/// Where to hand a thread the baton, and the thread.
type Runner<B> = (Sender<Box<Race<B>>>, JoinHandle<()>);

/// Runs `baton` to its end. Threads that the trace does not end are left waiting.
pub fn run<B: Baton>(mut baton: B) -> Result<B> {
    let (home, arrivals) = mpsc::channel();
    let mut pause = baton.run(None)?;
    let mut race = Box::new(Race { baton, runners: FxHashMap::default() });
    loop {
        pause = match pause {
            Pause::Turn(thread) => {
                if let Entry::Vacant(vacant) = race.runners.entry(thread) {
                    vacant.insert(start(thread, home.clone())?);
                }
                let _ = race.runners[&thread].0.clone().send(race);
                let outcome;
                (race, outcome) = arrivals.recv()?;
                outcome?
            }
            Pause::Exit(thread) => {
                if let Some((turns, runner)) = race.runners.remove(&thread) {
                    drop(turns);
                    let _ = runner.join();
                }
                race.baton.run(None)?
            }
            Pause::End => {
                std::mem::forget(race.runners);
                return Ok(race.baton);
            }
        };
    }
}

type Home<B> = Sender<(Box<Race<B>>, Result<Pause>)>;

fn start<B: Baton>(thread: u32, home: Home<B>) -> Result<Runner<B>> {
    /// What the program's own threads had, as a rule.
    const STACK: usize = 8 << 20;
    let (sender, turns) = mpsc::channel::<Box<Race<B>>>();
    let runner = thread::Builder::new().stack_size(STACK).spawn(move || {
        while let Some(mut race) = next_turn(&turns) {
            match race.baton.run(Some(thread)) {
                Ok(Pause::Turn(next)) if let Some((turns, _)) = race.runners.get(&next) => {
                    _ = turns.clone().send(race)
                }
                outcome => _ = home.send((race, outcome)),
            }
        }
    });
    Ok((sender, runner.with_context(|| format!("cannot start a thread for the trace's thread {thread}"))?))
}

/// Threads that ran side by side take turns every few calls, and waking one costs as much as fifty calls.
fn next_turn<T>(turns: &Receiver<T>) -> Option<T> {
    const STAYS_AWAKE: Duration = Duration::from_micros(50);
    let since = Instant::now();
    while since.elapsed() < STAYS_AWAKE {
        match turns.try_recv() {
            Ok(turn) => return Some(turn),
            Err(_) => thread::yield_now(),
        }
    }
    turns.recv().ok()
}
