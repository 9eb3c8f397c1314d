//! Copies and fills. They run at once, whatever their stream, unless they are captured into a graph.

use std::slice;

use cugltrace_capture::Arguments;
use cugltrace_format::names::cuda::*;
use cugltrace_format::{Effect, Scalar};
use cugltrace_model::Scene;
use cugltrace_model::cuda::{Access, Place, Window};
use cugltrace_model::sharing::Resource;
use rustc_hash::FxHashMap;

use crate::device::Device;
use crate::shared::Part;
use crate::{Status, not_simulated, require};

#[derive(Clone)]
enum Job {
    Copy { from: Window, to: Window },
    Fill { to: Window, pattern: Vec<u8> },
}

/// The copies and fills of graphs. Their kernels would not run, so they are not kept.
#[derive(Default)]
pub struct Graphs {
    /// By the index of the call that began the capture.
    captured: FxHashMap<u64, Vec<Job>>,
    /// By the handle of a graph or an instantiated graph.
    all: FxHashMap<u64, Vec<Job>>,
}

impl Graphs {
    /// Keeps the graph that a call captures or instantiates.
    pub fn add(&mut self, scene: &Scene, handle: u64) -> Status {
        let jobs = match scene.call.function.effect {
            Effect::EndCapture => {
                scene.capture().and_then(|it| self.captured.remove(&it.index)).unwrap_or_default()
            }
            _ => self.jobs(scene.call.number("graph"))?,
        };
        self.all.insert(handle, jobs);
        Ok(())
    }

    pub fn destroy(&mut self, handle: u64) -> Status {
        self.all.remove(&handle).map(drop).ok_or(ERROR_INVALID_VALUE)
    }

    fn jobs(&self, handle: Option<u64>) -> Status<Vec<Job>> {
        handle.and_then(|handle| self.all.get(&handle)).cloned().ok_or(ERROR_INVALID_VALUE)
    }
}

/// A window, placed in host memory.
struct Located {
    address: u64,
    window: Window,
    /// What GL must be given after a write.
    part: Option<Part>,
}

impl Located {
    fn for_each_row(&self, mut visit: impl FnMut(&mut [u8])) {
        let [bytes, rows, slices] = self.window.extent;
        for (row, slice) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (row, slice))) {
            let start = self.address.wrapping_add(self.window.row_offset(row, slice));
            // SAFETY: the window fits in memory of the device's, or is memory that the program gave.
            visit(unsafe { slice::from_raw_parts_mut(start as *mut u8, bytes as usize) });
        }
    }
}

/// What a copy or fill does. The model does not keep host addresses, so they are put in here.
fn jobs(scene: &Scene, arguments: &Arguments) -> Status<Vec<Job>> {
    let (call, accesses) = (scene.call, Access::of(scene.call));
    if let (Some(position), [filled]) = (call.function.position("value"), &accesses[..]) {
        let size = call.function.parameters[position].ty.scalar().map_or(1, Scalar::size);
        return Ok(vec![Job::Fill {
            to: filled.window,
            pattern: arguments.words[position].to_le_bytes()[..size].into(),
        }]);
    }
    if call.arg("copies").is_some() {
        return Err(not_simulated(call.function.base_name()));
    }
    require(!accesses.is_empty(), ERROR_INVALID_VALUE)?;
    let side = |access: &Access, parameter, field| match access.window.place {
        Place::Host => {
            let address = arguments.word(parameter).or_else(|| call.field(field)).unwrap_or(0);
            Window { place: Place::Any(address), ..access.window }
        }
        _ => access.window,
    };
    let copy = |[from, to]: &[Access; 2]| Job::Copy {
        from: side(from, "src", "srcHost"),
        to: side(to, "dst", "dstHost"),
    };
    Ok(accesses.as_chunks().0.iter().map(copy).collect())
}

impl Device {
    pub fn submit(&mut self, scene: &Scene, arguments: &Arguments) -> Status {
        self.run_or_capture(scene, jobs(scene, arguments)?)
    }

    pub fn launch_graph(&mut self, scene: &Scene) -> Status {
        self.run_or_capture(scene, self.graphs.jobs(scene.call.number("executable"))?)
    }

    fn run_or_capture(&mut self, scene: &Scene, jobs: Vec<Job>) -> Status {
        match scene.capture() {
            Some(began) => self.graphs.captured.entry(began.index).or_default().extend(jobs),
            None => jobs.iter().try_for_each(|job| self.run(scene, job))?,
        }
        Ok(())
    }

    fn run(&mut self, scene: &Scene, job: &Job) -> Status {
        let written = match job {
            Job::Copy { to, .. } | Job::Fill { to, .. } if to.is_empty() => return Ok(()),
            Job::Fill { to, pattern } => {
                let to = self.locate(scene, to)?;
                to.for_each_row(|row| match pattern[..] {
                    [byte] => row.fill(byte),
                    _ => row.chunks_exact_mut(pattern.len()).for_each(|it| it.copy_from_slice(pattern)),
                });
                to
            }
            Job::Copy { from, to } => {
                // The two sides may overlap.
                let mut staged = Vec::new();
                let size = from.extent.into_iter().fold(1, u64::saturating_mul);
                let from = self.locate(scene, from)?;
                staged.try_reserve_exact(size as usize).or(Err(ERROR_OUT_OF_MEMORY))?;
                from.for_each_row(|row| staged.extend_from_slice(row));
                let (to, mut rest) = (self.locate(scene, to)?, &staged[..]);
                to.for_each_row(|row| row.copy_from_slice(rest.split_off(..row.len()).unwrap_or_default()));
                to
            }
        };
        written.part.into_iter().for_each(|part| self.shared.write(scene, part));
        Ok(())
    }

    fn locate(&mut self, scene: &Scene, window: &Window) -> Status<Located> {
        let known = &scene.cuda.memory;
        require(known.admits(window) != Some(false), ERROR_INVALID_VALUE)?;
        let (key, size, resource, level, offset, window) = match window.place {
            Place::Device(address) | Place::Any(address) => {
                let is_on_host = match self.memory.find(address) {
                    Some((_, allocation)) => allocation.is_on_host(),
                    None => {
                        window.place == Place::Any(address) && address != 0 && known.region(address).is_none()
                    }
                };
                if is_on_host {
                    return Ok(Located { address, window: *window, part: None });
                }
                let region = known.region(address).ok_or(ERROR_INVALID_VALUE)?;
                (region.start, region.size, region.resource, 0, address - region.start, *window)
            }
            Place::Array(handle) => {
                let array = known.array(handle).ok_or(ERROR_INVALID_HANDLE)?;
                let shape = array.shape.filter(|shape| shape.texel_bytes() > 0).ok_or(ERROR_NOT_SUPPORTED)?;
                let ([pitch, rows, _], size) = (shape.bounds(), shape.bytes());
                let offset = u64::from(array.layer) * size;
                (handle, size, array.resource, array.level, offset, Window { pitch, rows, ..*window })
            }
            _ => return Err(ERROR_INVALID_VALUE),
        };
        let Some(resource) = resource else {
            return Ok(Located { address: self.memory.contents(key, size)? + offset, window, part: None });
        };
        let resource: &Resource = scene.sharing.resources.get(resource).ok_or(ERROR_INVALID_VALUE)?;
        let bytes = offset + window.row_offset(0, 0)..offset + window.span();
        let part = Part { resource: resource.number, level, bytes };
        let address = self.shared.read(scene, &part)? + offset;
        Ok(Located { address, window, part: Some(part).filter(|_| !resource.loses_writes()) })
    }
}
