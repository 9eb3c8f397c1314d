//! A call as the program's author would have written it.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use cugltrace_format::names::{printable, symbols};
use cugltrace_format::op::StreamHandle;
use cugltrace_format::record::Site;
use cugltrace_format::table::layouts::Layout;
use cugltrace_format::table::{Length, Parameter, Word};
use cugltrace_format::{Api, Call, Effect, Scalar, Type, Value, facts, runtime, spell};
use cugltrace_model::Scene;
use rustc_hash::FxHashMap;

use crate::handles::{HandleNames, class_of, scalar_of};
use crate::notes;
use crate::objects::{named_object, used_fields};
use crate::style::{BAD, Colour, QUIET, STRONG};

/// A longer list is cut. JSON lines have all of it.
const MOST_ELEMENTS: usize = 32;
const MOST_REMEMBERED: usize = 4096;
/// `GL_NEVER`. A texture parameter below it is a plain number.
const FIRST_ENUMERANT: i32 = 0x200;

/// The parts of one call's text, each printable and on one line. It is reused from call to call.
#[derive(Default)]
pub(crate) struct CallText {
    /// The function, its arguments and any return value.
    pub(crate) code: String,
    /// The result, unless the call succeeded.
    pub(crate) outcome: String,
    /// Where the program made it.
    pub(crate) site: String,
    /// Debug messages, facts and contents.
    pub(crate) notes: Vec<String>,
    is_runtime_call: bool,
    constants: FxHashMap<(Scalar, u32), String>,
    /// Each site is held, so that its address stays its own.
    sites: FxHashMap<*const Site, (Arc<Site>, String)>,
}

impl CallText {
    /// Becomes the text of the scene's call.
    pub(crate) fn spell(&mut self, scene: &Scene, handles: &mut HandleNames) {
        let call = scene.call;
        let site = call.details().site.as_ref();
        let runtime_name = site.and_then(|site| runtime::called_at(call.function, site));
        self.is_runtime_call = runtime_name.is_some();
        self.code.clear();
        self.outcome.clear();
        self.site.clear();
        self.notes.clear();

        match &runtime_name {
            Some(name) => self.code.push_str(&printable(name)),
            None if call.function.api() == Api::Cuda => {
                self.code.push_str(&own_name(call, call.function.base_name()))
            }
            None => self.code.push_str(&own_name(call, call.function.name)),
        }
        self.code.push('(');
        for position in 0..call.args.len() {
            self.code.push_str(if position == 0 { "" } else { ", " });
            self.argument(scene, handles, position);
        }
        self.code.push(')');
        if let Some(word) = call.returned.number() {
            self.code.push_str(" = ");
            self.number(scene, handles, call.function.returns, None, word);
        }

        if !call.succeeded() {
            self.outcome = spell::outcome(call);
        }
        if let Some(site) = site {
            self.spell_site(site);
        }
        if runtime_name.is_some_and(|name| {
            name != call.function.name
                && name.strip_prefix("cuda") != call.function.base_name().strip_prefix("cu")
        }) {
            self.notes.push(format!("reached the driver as {}", printable(call.function.name)));
        }
        notes::add(scene, handles, &mut self.notes);
    }

    fn spell_site(&mut self, site: &Arc<Site>) {
        if self.sites.len() > MOST_REMEMBERED {
            self.sites.clear();
        }
        let spell = || (Arc::clone(site), printable(&spell::site(site)).into_owned());
        // Only a site that the reader has kept will come again.
        if Arc::strong_count(site) == 1 {
            self.site = spell().1;
            return;
        }
        self.site.push_str(&self.sites.entry(Arc::as_ptr(site)).or_insert_with(spell).1);
    }

    /// Appends the call's lines as `dump` shows them.
    pub(crate) fn write_lines(&self, call: &Call, colour: Colour, out: &mut String) {
        const INDEX_WIDTH: usize = 6;
        let mut digits = itoa::Buffer::new();
        let index = digits.format(call.index);
        out.push_str(&"      "[index.len().min(INDEX_WIDTH)..]);
        colour.push(out, QUIET, index);
        out.push_str(" t");
        out.push_str(digits.format(call.thread));
        out.push(' ');
        let (name, rest) = self.code.split_at(if colour.0 { self.code.find('(').unwrap_or(0) } else { 0 });
        colour.push(out, STRONG, name);
        out.push_str(rest);
        if !self.outcome.is_empty() {
            out.push_str(" -> ");
            colour.push(out, if is_trouble(call) { BAD } else { QUIET }, &self.outcome);
        }
        if !self.site.is_empty() {
            colour.push(out, QUIET, "  // ");
            colour.push(out, QUIET, &self.site);
        }
        out.push('\n');
        for note in &self.notes {
            colour.push(out, QUIET, &format!("            // {note}"));
            out.push('\n');
        }
    }

    fn argument(&mut self, scene: &Scene, handles: &mut HandleNames, position: usize) {
        let (parameter, value) = (&scene.call.function.parameters[position], &scene.call.args[position]);
        let scalar = scalar_of(scene.call, position, parameter);
        self.code.push_str(&own_name(scene.call, parameter.name));
        self.code.push_str(if parameter.ty.is_output() && value.is_captured() { "=&" } else { "=" });
        let element = |text: &mut Self, handles: &mut HandleNames, word| {
            text.number(scene, handles, scalar, Some(parameter), word);
            let scalar = scalar.filter(|&scalar| scalar != Scalar::Labelled && scene.gl.objects.has_labels());
            let object = scalar.and_then(|scalar| named_object(scene, position, scalar, word));
            if let Some(label) = object.and_then(|id| scene.gl.objects[id].label.as_deref()) {
                text.code.push(' ');
                text.quote(label);
            }
        };
        match (value, parameter.ty.layout()) {
            (Value::Absent, _) => self.code.push_str(if parameter.ty.is_output() { "?" } else { "..." }),
            (Value::Null, _) => self.code.push_str("NULL"),
            (Value::Text(text), _) => self.quote(text),
            (Value::Number(word), _) => element(self, handles, *word),
            (Value::List(words), Some(layout)) => self.structure(scene, handles, layout, words),
            (Value::List(words), None) => {
                self.code.push('{');
                for (at, word) in words.iter().take(MOST_ELEMENTS).enumerate() {
                    self.code.push_str(if at == 0 { "" } else { ", " });
                    if matches!(parameter.ty, Type::List(_, Length::PairsUntil(_))) && at % 2 == 0 {
                        _ = write!(self.code, "{word:#x}");
                    } else {
                        element(self, handles, *word);
                    }
                }
                if words.len() > MOST_ELEMENTS {
                    _ = write!(self.code, ", and {} more", words.len() - MOST_ELEMENTS);
                }
                self.code.push('}');
            }
        }
    }

    /// As a C initializer, which leaves out the fields that are 0.
    fn structure(
        &mut self,
        scene: &Scene,
        handles: &mut HandleNames,
        layout: &'static Layout,
        words: &[u64],
    ) {
        self.code.push('{');
        let set = used_fields(scene.call, layout, words).filter(|&(.., word)| word != 0);
        for (at, (name, scalar, word)) in set.enumerate() {
            self.code.extend([if at == 0 { "." } else { ", ." }, name, "="]);
            self.number(scene, handles, Some(scalar), None, word);
        }
        self.code.push('}');
    }

    fn number(
        &mut self,
        scene: &Scene,
        handles: &mut HandleNames,
        scalar: Option<Scalar>,
        parameter: Option<&Parameter>,
        word: u64,
    ) {
        let scalar = scalar.unwrap_or(Scalar::Uint64);
        let out = &mut self.code;
        if let Some(group) = scalar.group() {
            if self.constants.len() > MOST_REMEMBERED {
                self.constants.clear();
            }
            let may_be_number = scalar == Scalar::Enum && parameter.is_some_and(Parameter::is_loosely_typed);
            let spell = || match word as i32 {
                number @ ..FIRST_ENUMERANT if may_be_number => number.to_string(),
                _ => group.spell(word as u32),
            };
            if self.is_runtime_call {
                return out.push_str(&runtime::flags(&spell()));
            }
            if may_be_number {
                return out.push_str(&spell());
            }
            return out.push_str(self.constants.entry((scalar, word as u32)).or_insert_with(spell));
        }
        let is_handle = class_of(scalar, parameter).is_some();
        if let Some(name) = is_handle.then(|| handles.name(scene, scalar, parameter, word)).flatten() {
            let kernel = scene.call.details().facts.text(facts::KERNEL_NAME);
            _ = match kernel.filter(|_| scalar == Scalar::Kernel) {
                Some(kernel) => out.write_str(&printable(&symbols::kernel(kernel))),
                None => write!(out, "{name}"),
            };
            return;
        }
        _ = match (scalar, word) {
            (Scalar::Stream, 0) if scene.call.function.has_per_thread_stream() => {
                out.write_str("0 /* per thread */")
            }
            (Scalar::Stream, 0) => out.write_str("0"),
            (Scalar::Stream, StreamHandle::LEGACY) => out.write_str("CU_STREAM_LEGACY"),
            (Scalar::Stream, StreamHandle::PER_THREAD) => out.write_str("CU_STREAM_PER_THREAD"),
            (_, 0) if is_handle || scalar == Scalar::Opaque => out.write_str("NULL"),
            (Scalar::Opaque, _) | (Scalar::Bits, 10..) | (Scalar::Pointer, 0x10000..) => {
                write!(out, "{word:#x}")
            }
            _ if is_handle => write!(out, "{word:#x}"),
            (Scalar::Double, _) => write!(out, "{:?}", f64::from_word(word)),
            (Scalar::Float, _) => write!(out, "{:?}", f32::from_word(word)),
            _ if scalar.is_signed() => out.write_str(itoa::Buffer::new().format(word as i64)),
            _ => out.write_str(itoa::Buffer::new().format(word)),
        };
    }

    fn quote(&mut self, text: &str) {
        _ = write!(self.code, "\"{}\"", printable(&text.replace('\\', "\\\\").replace('"', "\\\"")));
    }
}

/// The name of a call's function or parameter, which comes from the trace if the function is unknown.
#[inline]
fn own_name(call: &Call, name: &'static str) -> Cow<'static, str> {
    if let Effect::Unknown(_) = call.function.effect { printable(name) } else { name.into() }
}

/// Whether a call failed or never returned.
pub(crate) fn is_trouble(call: &Call) -> bool {
    call.result.is_none_or(|result| call.function.is_failure(result))
}
