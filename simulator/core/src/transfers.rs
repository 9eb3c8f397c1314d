//! Copies and fills. They run at once, whatever their stream, unless they are captured into a graph.

use std::ptr;

use cugltrace_capture::Arguments;
use cugltrace_format::geometry::ByteRegion;
use cugltrace_format::geometry::Place;
use cugltrace_format::names::cuda::*;
use cugltrace_format::op::Access;
use cugltrace_format::{Effect, Scalar};
use cugltrace_model::Scene;
use rustc_hash::FxHashMap;

use crate::memory::Allocations;
use crate::shared::{SharedBytes, SharedObjects};
use crate::status::{Status, not_simulated, require};

/// Any host memory that it names is the program's, and valid for as long as it can be run.
#[derive(Clone)]
enum Job {
    Copy { from: ByteRegion, to: ByteRegion },
    Fill { to: ByteRegion, pattern: Vec<u8> },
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
    pub(crate) fn add(&mut self, scene: &Scene, handle: u64) -> Status {
        let jobs = match scene.call.function.effect {
            Effect::EndCapture => {
                scene.capture().and_then(|began| self.captured.remove(&began.index)).unwrap_or_default()
            }
            _ => self.jobs(scene.call.number("graph"))?,
        };
        self.all.insert(handle, jobs);
        Ok(())
    }

    /// Destroys a graph or an instantiated graph.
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
    window: ByteRegion,
    /// What GL must be given after a write.
    shared: Option<SharedBytes>,
}

impl Located {
    fn rows(&self) -> impl Iterator<Item = *mut [u8]> {
        let [bytes, rows, slices] = self.window.extent;
        let offsets =
            (0..slices).flat_map(move |slice| (0..rows).map(move |row| self.window.row_offset(row, slice)));
        offsets.map(move |offset| {
            ptr::slice_from_raw_parts_mut(self.address.wrapping_add(offset) as *mut u8, bytes as usize)
        })
    }
}

/// What a copy or fill does. The model does not keep host addresses, so they are put in here.
fn jobs(scene: &Scene, arguments: &Arguments) -> Status<Vec<Job>> {
    let (call, accesses) = (scene.call, scene.call.accesses());
    if let (Some(position), [filled]) = (call.function.position("value"), &accesses[..]) {
        let size = call.function.parameters[position].ty.scalar().map_or(1, Scalar::size);
        return Ok(vec![Job::Fill {
            to: filled.region,
            pattern: arguments.words[position].to_le_bytes()[..size].into(),
        }]);
    }
    if call.arg("copies").is_some() {
        return Err(not_simulated(call.function.base_name()));
    }
    require(!accesses.is_empty(), ERROR_INVALID_VALUE)?;
    let side = |access: &Access, parameter, field| match access.region.place {
        Place::Host => {
            let address = arguments.word(parameter).or_else(|| call.field(field)).unwrap_or(0);
            ByteRegion { place: Place::Any(address), ..access.region }
        }
        _ => access.region,
    };
    let copy = |[from, to]: &[Access; 2]| Job::Copy {
        from: side(from, "src", "srcHost"),
        to: side(to, "dst", "dstHost"),
    };
    Ok(accesses.as_chunks().0.iter().map(copy).collect())
}

/// What copies and fills work on.
pub struct Transfers<'a> {
    pub scene: &'a Scene<'a>,
    pub memory: &'a mut Allocations,
    pub shared: &'a mut SharedObjects,
    pub graphs: &'a mut Graphs,
}

impl Transfers<'_> {
    /// # Safety
    /// The host memory that the call names must be valid, for a captured call until its graph's last launch.
    pub unsafe fn submit(self, arguments: &Arguments) -> Status {
        let jobs = jobs(self.scene, arguments)?;
        self.run_or_capture(jobs)
    }

    pub fn launch_graph(self) -> Status {
        let jobs = self.graphs.jobs(self.scene.call.number("executable"))?;
        self.run_or_capture(jobs)
    }

    fn run_or_capture(mut self, jobs: Vec<Job>) -> Status {
        match self.scene.capture() {
            Some(began) => self.graphs.captured.entry(began.index).or_default().extend(jobs),
            None => jobs.iter().try_for_each(|job| self.run(job))?,
        }
        Ok(())
    }

    fn run(&mut self, job: &Job) -> Status {
        let written = match job {
            Job::Copy { to, .. } | Job::Fill { to, .. } if to.is_empty() => return Ok(()),
            Job::Fill { to, pattern } => {
                let to = self.locate(to)?;
                for row in to.rows() {
                    // SAFETY: `locate` has checked the simulator's own memory, and a job vouches for the program's.
                    fill(unsafe { &mut *row }, pattern);
                }
                to
            }
            Job::Copy { from, to } => {
                // The two sides may overlap, so the bytes go through a third place.
                let mut staged = Vec::new();
                let size = from.extent.into_iter().fold(1, u64::saturating_mul);
                let from = self.locate(from)?;
                staged.try_reserve_exact(size as usize).or(Err(ERROR_OUT_OF_MEMORY))?;
                for row in from.rows() {
                    // SAFETY: as above.
                    staged.extend_from_slice(unsafe { &*row });
                }
                let to = self.locate(to)?;
                for (row, bytes) in to.rows().zip(staged.chunks(to.window.extent[0] as usize)) {
                    // SAFETY: as above.
                    unsafe { &mut *row }.copy_from_slice(bytes);
                }
                to
            }
        };
        if let Some(bytes) = written.shared {
            self.shared.write(self.scene, bytes);
        }
        Ok(())
    }

    fn locate(&mut self, window: &ByteRegion) -> Status<Located> {
        let (scene, known) = (self.scene, &self.scene.cuda.memory);
        require(known.admits(window) != Some(false), ERROR_INVALID_VALUE)?;
        let (key, size, resource, level, offset, window) = match window.place {
            Place::Device(address) | Place::Any(address) => {
                let is_on_host = match self.memory.find(address) {
                    Some((_, allocation)) => allocation.kind.is_on_host(),
                    None => {
                        window.place == Place::Any(address) && address != 0 && known.region(address).is_none()
                    }
                };
                if is_on_host {
                    return Ok(Located { address, window: *window, shared: None });
                }
                let region = known.region(address).ok_or(ERROR_INVALID_VALUE)?;
                (region.start, region.size, region.resource, 0, address - region.start, *window)
            }
            Place::Array(handle) => {
                let array = known.array(handle).ok_or(ERROR_INVALID_HANDLE)?;
                let shape = array.shape.filter(|shape| shape.texel_bytes() > 0).ok_or(ERROR_NOT_SUPPORTED)?;
                let ([pitch, rows, _], size) = (shape.bounds(), shape.bytes());
                let offset = u64::from(array.layer) * size;
                (handle, size, array.resource, array.level, offset, ByteRegion { pitch, rows, ..*window })
            }
            _ => return Err(ERROR_INVALID_VALUE),
        };
        let bytes = offset.saturating_add(window.row_offset(0, 0))..offset.saturating_add(window.span());
        let end = bytes.end;
        let (contents, shared) = match resource {
            None => (self.memory.contents(key, size)?, None),
            Some(id) => {
                let resource = scene.sharing.resources.get(id).ok_or(ERROR_INVALID_VALUE)?;
                let bytes = SharedBytes { resource: resource.number, level, bytes };
                (self.shared.read(scene, &bytes)?, (!resource.loses_writes()).then_some(bytes))
            }
        };
        require(end <= contents.len() as u64, ERROR_INVALID_VALUE)?;
        Ok(Located { address: contents.as_mut_ptr() as u64 + offset, window, shared })
    }
}

fn fill(row: &mut [u8], pattern: &[u8]) {
    if let [byte] = *pattern {
        return row.fill(byte);
    }
    for element in row.chunks_exact_mut(pattern.len()) {
        element.copy_from_slice(pattern);
    }
}
