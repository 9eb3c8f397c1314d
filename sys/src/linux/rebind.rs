//! Gives each module the symbols that it would have without the preloaded library.
//!
//! The loader binds a name to its first global definition, so the library's exports take every reference to
//! a hooked name: one to a variable of that name, a weak one that should be null, and one that should go to
//! a plug-in's own GL. A module opened with `RTLD_DEEPBIND` passes them by. Both are put right here, before
//! the module's constructors run: its `_init` calls `__gmon_start__`, if any library has that.

use super::references::{Image, Reference};
use crate::interpose::{self, Hooks};
use crate::loader::Library;
use crate::module::{self, Module, is_ours};
use crate::program::ProgramModule;
use crate::{errno, log};

/// Corrects the references of the module whose `_init` is at `caller`.
pub fn starting_module<H: Hooks>(caller: usize) {
    let _errno = errno::keep();
    if is_ours(caller) || interpose::is_driver(caller) {
        return;
    }
    let (Some(image), Some(module)) = (Image::containing(caller), Module::containing(caller)) else { return };
    for reference in image.references() {
        let name = reference.name;
        let Some(target) = correction::<H>(&reference, module, caller) else { continue };
        if reference.target() != Some(target) {
            // SAFETY: it is what the name means to this module, or a hook that leads there.
            let is_bound = unsafe { reference.redirect(target) };
            // Binding to an export only does early what the loader would, as a rule.
            if log::is_on() && !(is_bound && Library::GLOBAL.symbol(name) == Some(target)) {
                let outcome = if is_bound { "bound" } else { "could not bind" };
                let owner = if module.is_executable() { c"the executable" } else { module.name() };
                log!("{outcome} {} in {} to {target:#x}", name.to_string_lossy(), owner.to_string_lossy());
            }
        }
    }
    H::module_starts(&ProgramModule { module, image });
}

/// What a reference should hold, unless it is to be left alone.
fn correction<H: Hooks>(reference: &Reference, module: Module, caller: usize) -> Option<usize> {
    let name = reference.name;
    // The module itself, and then the libraries that it depends on.
    let local = || module.library()?.symbol(name).filter(|&found| !is_ours(found));
    let is_hooked = H::has(name);
    if reference.is_to_variable() {
        let is_taken = |target| (is_hooked && is_ours(target)) || H::is_simulated(name, target);
        let global = || Library::NEXT.symbol(name).filter(|&found| module::is_variable(found));
        return reference.target().filter(|&target| is_taken(target)).and_then(|_| global().or_else(local));
    }
    if !is_hooked && name != c"dlsym" {
        return None;
    }
    // The executable, or a library that was preloaded earlier, may have the name.
    let export = Library::GLOBAL.symbol(name).filter(|&found| is_ours(found))?;
    if !is_hooked {
        return (!reference.is_defined_here()).then_some(export);
    }
    let hooked = |real| {
        let is_programs_own = reference.is_defined_here() || module::is_variable(real);
        // SAFETY: it was found under that name.
        if is_programs_own { real } else { unsafe { H::substitute(name, real, caller) } }
    };
    match (reference.target(), Library::NEXT.symbol(name)) {
        (Some(deeply_bound), _) if deeply_bound != export => Some(hooked(deeply_bound)),
        (Some(_), Some(global)) => module::is_variable(global).then_some(global),
        // Whether or not the module is bound deeply, its first call would find this one.
        (None, Some(global)) => {
            (!reference.is_defined_here() && local().is_none_or(|local| local == global)).then_some(export)
        }
        (_, None) => match local() {
            Some(real) => Some(hooked(real)),
            // The library that was opened may bring the function along for those that it depends on.
            None => (reference.is_optional() && interpose::of_any_provider(name).is_none()).then_some(0),
        },
    }
}
