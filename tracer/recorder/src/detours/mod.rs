//! Diverts the public entry points of the CUDA runtime, which is as a rule linked into the program.
//!
//! | module | job |
//! |---|---|
//! | `bindings` | finds those of Python's `cuda.bindings` |
//! | `stand_in` | under `--simulate-cuda`: where they lead, and what is said where they cannot |
//! | `calls` | records what the driver does not see of a call |
//!
//! Under `--simulate-cuda` NVIDIA's entry points lead to the stand-in's, and those are the ones observed.

mod bindings;
mod calls;
pub mod stand_in;

use cugltrace_sys::detour::{self, Code, Route};
use cugltrace_sys::log;
use cugltrace_sys::program::ProgramModule;

use self::stand_in::StandIn;
use crate::runtime::entry_points::EntryPoints;
use crate::simulator::Simulator;

/// Room for some tens of entry points, in bytes.
const NEIGHBOURHOOD: usize = 16 << 10;

/// Comes before the module's constructors, which register its kernels.
pub fn module_starts(module: &ProgramModule) {
    if bindings::is_runtime(module) {
        return bindings::follow_exports(module);
    }
    if stand_in::needs_real_kernels(module) && Simulator::find().is_some() {
        stand_in::refuse_launches(module);
    }
    divert(module);
}

/// Diverts a module's entry points, if it has any.
fn divert(module: &ProgramModule) {
    let Some(entry_points) = EntryPoints::of(module) else { return };
    let mut routes = if Simulator::find().is_some() && !StandIn::is(module) {
        routes_to_stand_in(&entry_points).unwrap_or_default()
    } else {
        routes_through_recorder(&entry_points)
    };
    routes.dedup_by_key(|(code, _)| code.address());
    let path = String::from_utf8_lossy(module.path());
    // SAFETY: none of the module's code has run yet, and each route was chosen by its function's name.
    match unsafe { detour::divert(&routes) } {
        Ok(()) => log!("diverted {} entry points of the CUDA runtime in {path}", routes.len()),
        Err(error) => log!("cannot divert the CUDA runtime in {path}: {error}"),
    }
}

fn routes_to_stand_in(entry_points: &EntryPoints) -> Option<Vec<(Code, Route)>> {
    let stand_in = StandIn::of(entry_points.release()?)?;
    let (mut routes, mut unknown) = (Vec::new(), Vec::new());
    for (name, code) in &entry_points.by_address {
        match stand_in.function(name) {
            Some(target) => routes.push((*code, Route::Instead(target))),
            // nvcc generates functions called `__cuda...` for the program.
            None if !name.starts_with("__") => unknown.push((name, *code)),
            None => {}
        }
    }
    // The runtime is one object file. So a name that the stand-in lacks is a newer function of the runtime
    // if it lies close between two others, and otherwise the program's own.
    let known: Vec<_> = routes.iter().map(|(code, _)| code.address()).collect();
    for (name, code) in unknown {
        let (before, after) = known.split_at(known.partition_point(|&address| address < code.address()));
        if before.last().zip(after.first()).is_some_and(|(before, after)| after - before < NEIGHBOURHOOD) {
            routes.push((code, Route::Instead(stand_in.unsupported(name)?)));
        }
    }
    // One is too short for a jump, and only returns.
    routes.retain(|&(code, route)| code.can_take(route));
    Some(routes)
}

fn routes_through_recorder(entry_points: &EntryPoints) -> Vec<(Code, Route)> {
    let mut routes = Vec::new();
    for (name, code) in &entry_points.by_address {
        let Some((handler, context)) = calls::handler(name) else { continue };
        let route = Route::Through(handler, context);
        if code.can_take(route) {
            routes.push((*code, route));
        } else {
            log!("{name} is not observed: its first instructions cannot be moved");
        }
    }
    routes
}
