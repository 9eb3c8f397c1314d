//! A launched kernel's name, and the words among its parameters that could point into a resource.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_format::{Effect, Facts, Scalar, facts};
use once_cell::race::OnceBool;
use rustc_hash::{FxHashMap, FxHashSet};

use super::driver::{Driver, answer};
use crate::call::Call;
use crate::hook::Pending;
use crate::platform::MEMORY;
use crate::process::lock;
use crate::thread::Thread;

/// The keys of a launch's `extra` list.
const END: u64 = 0;
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;
const WORD: u64 = 8;

/// The only way to count a kernel's parameters is to ask for one too many, and compute-sanitizer
/// would report that as an error of the program's.
fn is_sanitized() -> bool {
    static IS_SANITIZED: OnceBool = OnceBool::new();
    IS_SANITIZED.get_or_init(|| {
        std::env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with("NV_SANITIZER_"))
    })
}

/// What a process knows of its kernels' handles.
#[derive(Default)]
pub struct Handles {
    /// A launch takes a `CUfunction` or a `CUkernel`, and each has its own queries. These are known to be
    /// the former, with their names if the program gave them.
    functions: Mutex<FxHashMap<u64, Option<String>>>,
    /// Counts the events after which a handle may mean another kernel.
    unloads: AtomicU64,
    targets: Mutex<Targets>,
}

/// What a kernel's parameters may refer to. Any other word of theirs is the program's data, and stays out of the trace.
#[derive(Default)]
struct Targets {
    /// The device addresses that resources have ever had: disjoint ranges, from start to end.
    ranges: BTreeMap<u64, u64>,
    /// The surface and texture objects that exist.
    views: FxHashSet<u64>,
}

impl Targets {
    fn add_range(&mut self, mut start: u64, mut end: u64) {
        while let Some((&before, &reach)) =
            self.ranges.range(..=end).next_back().filter(|(_, reach)| **reach >= start)
        {
            self.ranges.remove(&before);
            (start, end) = (start.min(before), end.max(reach));
        }
        self.ranges.insert(start, end);
    }

    /// The words of a parameter that point into a resource, or could be a surface or texture object.
    fn references_in(&self, (address, size): (u64, u64)) -> impl Iterator<Item = u64> {
        words_at(address, size).filter(move |word| {
            // Objects are small numbers, and so are the sizes and counts that fill a structure.
            let may_be_view = size == WORD || *word > u8::MAX.into();
            may_be_view && self.views.contains(word)
                || self.ranges.range(..=word).next_back().is_some_and(|(_, end)| word < end)
        })
    }
}

/// A thread's memory of the kernels that it has launched.
#[derive(Default)]
pub struct Kernels {
    unloads: u64,
    known: FxHashMap<u64, Kernel>,
}

struct Kernel {
    is_function: bool,
    /// The launcher has its name, which for a template is longer than all the rest of a launch.
    has_name: bool,
    /// The offset and size of each parameter, once asked for, if the driver gives them.
    layout: Option<Option<Vec<(u64, u64)>>>,
}

/// `cuKernelGetFunction`
pub fn get_function(call: &Pending) -> u64 {
    let result = call.proceed();
    if let Some(thread) = Thread::current().filter(|_| result == 0) {
        thread.guard(|| {
            let function = MEMORY.number(call.words[0], Scalar::Kernel)?;
            lock(&thread.process.cuda.kernels.functions).insert(function, None)
        });
    }
    result
}

/// `cuLibraryUnload`
pub fn unload_library(call: &Pending) -> u64 {
    if let Some(thread) = Thread::current() {
        thread.process.cuda.kernels.unloads.fetch_add(1, Relaxed);
    }
    call.proceed()
}

pub fn after(call: &Call, result: u32) {
    let handles = &call.thread.process.cuda.kernels;
    match call.effect() {
        Effect::Launch => drop(describe_launch(call, result == 0)),
        Effect::MappedPointer | Effect::Map if result == 0 => {
            if let Some(start) = call.arguments.value("pointer").number() {
                // A program may pass no pointer for the size.
                let size = call.arguments.value("size").number().or_else(|| mapped_size(call)).unwrap_or(1);
                lock(&handles.targets).add_range(start, start.saturating_add(size));
            }
        }
        Effect::CreateView if result == 0 => {
            lock(&handles.targets).views.extend(call.arguments.value("object").number())
        }
        Effect::DestroyView if result == 0 => {
            lock(&handles.targets).views.remove(&call.arguments.words[0]);
        }
        Effect::LoadCode if result == 0 && call.word("name").is_some() => {
            let name = call.arguments.value("name").text().map(str::to_owned);
            lock(&handles.functions).extend(call.arguments.value("kernel").number().map(|it| (it, name)));
        }
        Effect::LoadCode | Effect::DestroyCudaContext | Effect::ResetPrimary | Effect::ReleasePrimary => {
            handles.unloads.fetch_add(1, Relaxed);
        }
        _ => {}
    }
}

/// Whether all there is to say of a launch is its kernel's name, and the launcher has that.
#[inline(always)]
pub fn needs_only_name(thread: &Thread, handle: u64) -> bool {
    let state = &thread.process.cuda;
    !state.has_ever_mapped.load(Relaxed)
        && thread.kernels.try_borrow().is_ok_and(|kernels| {
            kernels.unloads == state.kernels.unloads.load(Relaxed)
                && kernels.known.get(&handle).is_some_and(|kernel| kernel.has_name)
        })
}

fn mapped_size(call: &Call) -> Option<u64> {
    let (driver, resource) = (Driver::get()?, call.word("resource")?);
    // SAFETY: the program has just made the same query.
    answer(|size| unsafe { driver.cuGraphicsResourceGetMappedPointer_v2(&mut 0, size, resource) })
}

/// The driver is asked about a handle only once it has launched it: a bad one could crash a query.
fn describe_launch(call: &Call, has_launched: bool) -> Option<()> {
    let (thread, state) = (call.thread, &call.thread.process.cuda);
    let (driver, handle) = (Driver::get()?, call.word("kernel")?);
    let kernels = &mut *thread.kernels.borrow_mut();
    let unloads = state.kernels.unloads.load(Relaxed);
    if std::mem::replace(&mut kernels.unloads, unloads) != unloads {
        kernels.known.clear();
    }
    let kernel = match has_launched {
        true => kernels.known.entry(handle).or_insert_with(|| Kernel::new(thread, driver, handle)),
        false => kernels.known.get_mut(&handle)?,
    };
    if kernel.has_name {
        thread.link().kept_facts(handle);
    }
    if has_launched && state.has_ever_mapped.load(Relaxed) {
        let parameters = match call.word("parameters")? {
            0 => packed_parameters(call.word("extra").unwrap_or(0), kernel.layout(driver, handle))?,
            list => {
                let sizes = kernel.layout(driver, handle)?;
                words_at(list, sizes.len() as u64 * WORD)
                    .zip(sizes)
                    .map(|(at, &(_, size))| (at, size))
                    .collect()
            }
        };
        let targets = lock(&state.kernels.targets);
        let words: Vec<_> = parameters.into_iter().flat_map(|it| targets.references_in(it)).collect();
        drop(targets);
        let mut facts = Facts::default();
        facts.set(facts::KERNEL_WORDS, words);
        thread.link().facts(facts);
    }
    Some(())
}

impl Kernel {
    fn new(thread: &Thread, driver: &Driver, handle: u64) -> Self {
        let given = lock(&thread.process.cuda.kernels.functions).get(&handle).cloned();
        // SAFETY: the handle has just been launched, and each query writes one pointer.
        let (is_function, name) = unsafe {
            match given.is_none().then(|| answer(|it| driver.cuKernelGetName(it, handle))).flatten() {
                Some(name) => (false, Some(name)),
                None => (true, answer(|it| driver.cuFuncGetName(it, handle))),
            }
        };
        let name = name.and_then(|name| MEMORY.text(name)).or(given.flatten());
        if let Some(name) = &name {
            let mut facts = Facts::default();
            facts.set(facts::KERNEL_NAME, name.as_str());
            thread.link().keep_facts(handle, facts);
        }
        Self { is_function, has_name: name.is_some(), layout: None }
    }

    fn layout(&mut self, driver: &Driver, handle: u64) -> Option<&[(u64, u64)]> {
        // SAFETY: the handle has just been launched, and each query writes two numbers.
        let parameter = |index| unsafe {
            let (mut offset, mut size) = (0, 0);
            match self.is_function {
                true => driver.cuFuncGetParamInfo(handle, index, &mut offset, &mut size)?,
                false => driver.cuKernelGetParamInfo(handle, index, &mut offset, &mut size)?,
            }
            Some((offset, size))
        };
        // The launch had a list of parameters, so no answer at all means that the driver cannot say.
        let ask = || Some((0..).map_while(parameter).collect::<Vec<_>>()).filter(|sizes| !sizes.is_empty());
        self.layout.get_or_insert_with(|| if is_sanitized() { None } else { ask() }).as_deref()
    }
}

fn words_at(address: u64, size: u64) -> impl Iterator<Item = u64> {
    let (words, _) = MEMORY.bytes(address, size).unwrap_or_default().as_chunks();
    words.iter().copied().map(u64::from_ne_bytes)
}

/// The address and size of each parameter, where they are given as one buffer, or not at all.
fn packed_parameters(extra: u64, layout: Option<&[(u64, u64)]>) -> Option<Vec<(u64, u64)>> {
    let word = |index: u64| MEMORY.number(extra + index * WORD, Scalar::Opaque);
    let value = |key| {
        let mut keys = (0..).step_by(2).take_while(|&index| word(index).is_some_and(|key| key != END));
        word(keys.find(|&index| word(index) == Some(key))? + 1)
    };
    if extra == 0 {
        return Some(Vec::new());
    }
    let whole = [(0, MEMORY.number(value(BUFFER_SIZE)?, Scalar::Size)?)];
    let buffer = value(BUFFER_POINTER)?;
    Some(layout.unwrap_or(&whole).iter().map(|&(offset, size)| (buffer + offset, size)).collect())
}
