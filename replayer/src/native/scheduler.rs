//! Gives each recorded thread a thread of its own, and lets one run at a time.
//!
//! The whole replay moves from thread to thread. The one that has it reads on until it meets another
//! thread's call, so a trace pays for a change of thread only where the program had one.

use std::collections::hash_map::Entry;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

/// Why a task stops running on a thread.
pub enum Pause {
    /// The next call is this thread's.
    SwitchTo(u32),
    /// This thread has ended.
    ThreadExit(u32),
    End,
}

/// Work that moves from thread to thread.
pub trait Task: Send + 'static {
    /// Works until it needs a thread other than `thread`.
    fn run(&mut self, thread: Option<u32>) -> Result<Pause>;
}

/// It travels with the task, so that one thread can hand both straight to the next.
struct Scheduler<T> {
    task: T,
    threads: FxHashMap<u32, Thread<T>>,
}

struct Thread<T> {
    inbox: Sender<Box<Scheduler<T>>>,
    handle: JoinHandle<()>,
}

/// Runs `task` to its end. Threads that the trace does not end are left waiting.
pub fn run<T: Task>(mut task: T) -> Result<T> {
    let (main_inbox, returned) = mpsc::channel();
    let mut pause = task.run(None)?;
    let mut scheduler = Box::new(Scheduler { task, threads: FxHashMap::default() });
    loop {
        pause = match pause {
            Pause::SwitchTo(number) => {
                let thread = match scheduler.threads.entry(number) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(vacant) => vacant.insert(spawn(number, main_inbox.clone())?),
                };
                let _ = thread.inbox.clone().send(scheduler);
                let outcome;
                (scheduler, outcome) = returned.recv()?;
                outcome?
            }
            Pause::ThreadExit(number) => {
                if let Some(Thread { inbox, handle }) = scheduler.threads.remove(&number) {
                    drop(inbox);
                    let _ = handle.join();
                }
                scheduler.task.run(None)?
            }
            Pause::End => {
                std::mem::forget(scheduler.threads);
                return Ok(scheduler.task);
            }
        };
    }
}

/// Starts a thread. What it cannot hand to another that is running, it hands to the main one.
fn spawn<T: Task>(number: u32, main_inbox: Sender<(Box<Scheduler<T>>, Result<Pause>)>) -> Result<Thread<T>> {
    /// What the program's own threads had, as a rule.
    const STACK: usize = 8 << 20;
    let (inbox, received) = mpsc::channel::<Box<Scheduler<T>>>();
    let handle = thread::Builder::new().stack_size(STACK).spawn(move || {
        while let Some(mut scheduler) = receive_soon(&received) {
            match scheduler.task.run(Some(number)) {
                Ok(Pause::SwitchTo(next)) if let Some(next) = scheduler.threads.get(&next) => {
                    _ = next.inbox.clone().send(scheduler)
                }
                outcome => _ = main_inbox.send((scheduler, outcome)),
            }
        }
    });
    let handle = handle.with_context(|| format!("cannot start a thread for the trace's thread {number}"))?;
    Ok(Thread { inbox, handle })
}

/// Polls before it sleeps. Threads that ran side by side take turns every few calls, and waking one costs
/// as much as fifty calls.
fn receive_soon<T>(receiver: &Receiver<T>) -> Option<T> {
    const STAYS_AWAKE: Duration = Duration::from_micros(50);
    let since = Instant::now();
    while since.elapsed() < STAYS_AWAKE {
        match receiver.try_recv() {
            Ok(received) => return Some(received),
            Err(_) => thread::yield_now(),
        }
    }
    receiver.recv().ok()
}
