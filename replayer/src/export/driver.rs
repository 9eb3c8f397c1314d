//! CUDA calls as C, in the driver's interface.

use cugltrace_format::geometry::Place;
use cugltrace_format::names::cuda;
use cugltrace_format::op::Mode;
use cugltrace_format::table::layouts::Layout;
use cugltrace_format::{Effect, Scalar, Type, Value};
use cugltrace_model::Scene;

use super::Api;
use super::program::{Helper, Program, checked, expected_error};
use super::values::constant;
use crate::handles::{self, Handle};

/// The parameters of a stand-in kernel.
const KERNEL_PARAMETERS: usize = 8;

impl Program<'_> {
    /// An empty statement is for a call that the runtime makes by itself.
    pub(super) fn cuda_call(&mut self, scene: &Scene) -> Option<String> {
        use Effect::*;
        if matches!(
            scene.call.function.effect,
            External | RegisterExternal | MapMemory | UnmapMemory | CopyBatch | Obsolete
        ) {
            return None;
        }
        if self.api == Api::Runtime && self.suits_runtime(scene) {
            return self.runtime_call(scene);
        }
        let (function, arguments) = self.driver_call(scene)?;
        self.helpers.insert(Helper::Driver);
        Some(checked(
            "CU",
            expected_error(scene).map(|error| cuda::RESULTS.spell(error)),
            function,
            &arguments,
        ))
    }

    /// Where a function has several versions, it is written as `cuda.h` has it now.
    fn driver_call(&mut self, scene: &Scene) -> Option<(&'static str, Vec<String>)> {
        let call = scene.call;
        let mut named = |name| self.named(scene, name, Api::Driver);
        Some(match call.function.effect {
            Effect::CreateCudaContext => {
                let arguments =
                    vec![named("context")?, format!("NO_PARAMETERS {}", named("flags")?), named("device")?];
                self.helpers.insert(Helper::Context);
                ("cuCtxCreate", arguments)
            }
            Effect::SynchronizeContext => ("cuCtxSynchronize", Vec::new()),
            Effect::BeginCapture => {
                ("cuStreamBeginCapture", vec![named("stream")?, named("mode").unwrap_or("0".into())])
            }
            Effect::InstantiateGraph => {
                ("cuGraphInstantiateWithFlags", vec![named("executable")?, named("graph")?, "0".into()])
            }
            Effect::Allocate if call.arg("pool").is_some() => {
                ("cuMemAllocAsync", vec![named("pointer")?, named("size")?, named("stream")?])
            }
            Effect::Launch => ("cuLaunchKernel", self.launch(scene)?),
            _ => {
                self.retain_unseen_context(scene);
                let arguments = (0..call.args.len()).map(|position| self.driver_argument(scene, position));
                (call.function.base_name(), arguments.collect::<Option<_>>()?)
            }
        })
    }

    /// The runtime makes its primary context current before any traced call has given the handle.
    fn retain_unseen_context(&mut self, scene: &Scene) {
        let call = scene.call;
        let sets = matches!(call.function.effect, Effect::SetCudaContext | Effect::PushCudaContext)
            && call.succeeded();
        let is_unseen = |&value: &u64| {
            value != 0 && self.variables.get(Handle { scope: 0, scalar: Scalar::Context, value }).is_none()
        };
        if let Some(handle) = call.number("context").filter(|handle| sets && is_unseen(handle)) {
            let (context, device) =
                (self.output(scene, 0, Scalar::Context, Some(handle)), self.device_of(handle));
            self.line(format!("CU(cuDevicePrimaryCtxRetain, &{context}, {device});"));
        }
    }

    pub(super) fn device_of(&self, primary_context: u64) -> u64 {
        self.contexts.devices.get(&primary_context).copied().unwrap_or(0)
    }

    fn driver_argument(&mut self, scene: &Scene, position: usize) -> Option<String> {
        let (call, parameter) = (scene.call, &scene.call.function.parameters[position]);
        match (parameter.ty, &call.args[position]) {
            (Type::Scalar(Scalar::AnyPointer), value) => {
                self.any_pointer(scene, parameter.name, value.number()?, Api::Driver)
            }
            (Type::Scalar(Scalar::Opaque), _) if call.function.effect == Effect::CreateView => {
                Some("NULL".to_owned())
            }
            (Type::Struct(layout), Value::List(words)) => {
                let fields = match parameter.name {
                    "description" if call.function.effect == Effect::CreateView => {
                        self.resource_fields(scene)?
                    }
                    "sampling" => vec![format!(
                        ".filterMode = {}, .flags = {}",
                        call.field("filterMode")?,
                        words[layout.position("flags")?]
                    )],
                    _ => self.plain_fields(scene, layout, words)?,
                };
                let fields = if fields.is_empty() { "0".to_owned() } else { fields.join(", ") };
                Some(format!("&({}){{{fields}}}", layout.name))
            }
            _ => self.argument(scene, position, Api::Driver),
        }
    }

    /// An address for the side of a copy that `name` starts with, which may be on the host.
    pub(super) fn any_pointer(&mut self, scene: &Scene, name: &str, word: u64, api: Api) -> Option<String> {
        if word == 0 || self.variable(scene, handles::kernel_word(word)[0]).is_some() {
            return self.input(scene, 0, Scalar::AnyPointer, word, api);
        }
        let host = self.host_side(scene, name)?;
        Some(if api == Api::Driver { format!("(CUdeviceptr){host}") } else { host })
    }

    pub(super) fn host_side(&mut self, scene: &Scene, name: &str) -> Option<String> {
        let mode = if name.starts_with("src") { Mode::Read } else { Mode::Write };
        let access = scene.call.accesses().into_iter().find(|access| access.mode == mode)?;
        Some(self.host(scene.call, access.region.span()))
    }

    /// The fields that are not 0, but for those of a copy that its memory types do not select.
    fn plain_fields(&mut self, scene: &Scene, layout: &Layout, words: &[u64]) -> Option<Vec<String>> {
        let mut fields = Vec::new();
        for (field, &word) in layout.fields.iter().zip(words).filter(|(_, word)| **word != 0) {
            let (side, part) = field.name.split_at_checked(3).unwrap_or_default();
            let kind = scene.call.field(&format!("{side}MemoryType")).map(|kind| kind as u32);
            let value = match (part, kind) {
                ("Host", Some(cuda::MEMORYTYPE_HOST)) => self.host_side(scene, side)?,
                ("Device", Some(cuda::MEMORYTYPE_UNIFIED)) => {
                    self.any_pointer(scene, side, word, Api::Driver)?
                }
                ("Device", Some(cuda::MEMORYTYPE_DEVICE))
                | ("Array", Some(cuda::MEMORYTYPE_ARRAY))
                | ("Context", _) => self.input(scene, 0, field.scalar, word, Api::Driver)?,
                ("Host" | "Device" | "Array", Some(_)) => continue,
                _ => constant(field.scalar, word, Api::Driver),
            };
            fields.push(format!(".{} = {value}", field.name));
        }
        Some(fields)
    }

    fn resource_fields(&mut self, scene: &Scene) -> Option<Vec<String>> {
        let field = |name| scene.call.field(name).unwrap_or(0);
        let handle = self.input(scene, 0, Scalar::Viewed, field("handle"), Api::Driver)?;
        let format = constant(Scalar::ArrayFormat, field("format"), Api::Driver);
        let linear = format!("{handle}, {format}, {}, {}u", field("numChannels"), field("width"));
        let member = match field("resType") as u32 {
            cuda::RESOURCE_TYPE_ARRAY => format!("array.hArray = {handle}"),
            cuda::RESOURCE_TYPE_MIPMAPPED_ARRAY => format!("mipmap.hMipmappedArray = {handle}"),
            cuda::RESOURCE_TYPE_LINEAR => format!("linear = {{{linear}}}"),
            _ => format!("pitch2D = {{{linear}, {}u, {}u}}", field("height"), field("pitchInBytes")),
        };
        Some(vec![
            format!(".resType = {}", constant(Scalar::ResourceType, field("resType"), Api::Driver)),
            format!(".res.{member}"),
        ])
    }

    /// The arguments that launch one thread of a stand-in, with the kernel's pointers and objects.
    fn launch(&mut self, scene: &Scene) -> Option<Vec<String>> {
        let call = scene.call;
        let stream = self.input(
            scene,
            0,
            Scalar::Stream,
            call.number("stream").or(call.field("hStream"))?,
            Api::Driver,
        )?;
        // Those that reach a shared resource come first, since they matter most.
        let word = |place| if let Place::Word(word) = place { Some(word) } else { None };
        let mut words: Vec<_> =
            scene.touches().into_iter().filter_map(|touch| word(touch.access.region.place)).collect();
        let others: Vec<_> = call.kernel_words().filter(|word| !words.contains(word)).collect();
        words.extend(others);
        let known = words.into_iter().filter_map(|word| {
            handles::kernel_word(word).into_iter().find_map(|it| self.variable(scene, it))
        });
        let is_integer =
            |it: &str| it.contains("_object") || self.api == Api::Driver && !it.contains("pinned");
        let values: Vec<_> = known
            .take(KERNEL_PARAMETERS)
            .map(|it| if is_integer(&it) { it } else { format!("(size_t)({it})") })
            .collect();

        let faults = self
            .findings
            .iter()
            .any(|finding| finding.rule.id == "device-fault" && finding.call == call.index);
        if let Some(name) = call.details().facts.text(cugltrace_format::facts::KERNEL_NAME) {
            self.comment(&format!("This stands in for the kernel {name}."));
        }
        self.helpers.insert(Helper::Kernel);
        let kernel = format!("kernel(\"{}\")", if faults { "faulty" } else { "stand_in" });
        let values =
            format!("ARGUMENTS({})", if values.is_empty() { "0".to_owned() } else { values.join(", ") });
        Some(vec![kernel, "1, 1, 1, 1, 1, 1, 0".to_owned(), stream, values, "NULL".to_owned()])
    }
}
