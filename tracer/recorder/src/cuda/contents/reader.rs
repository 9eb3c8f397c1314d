//! Reads buffers and images on the program's own stream, so that no other stream is waited for.

use cugltrace_channel::frame::{HandOff, Reading};
use cugltrace_driver::cuda::Functions;
use cugltrace_format::geometry::{ByteRegion, Place, channel_bytes};
use cugltrace_format::names::gl;
use cugltrace_format::record::Owner;

use super::Contents;
use crate::call::Call;
use crate::cuda::driver;
use crate::cuda::resources::Object;
use crate::cuda::views::View;

/// Without a slot, data is read in parts of about this size, since the program may be short of address space.
const PART: u64 = 1 << 20;

pub struct Reader<'a> {
    contents: &'a Contents,
    call: &'a Call<'a>,
    driver: &'a Functions,
    /// The one that the call names. It is live, and runs its work.
    stream: u64,
    /// The bytes may be read after the call has returned.
    may_defer: bool,
}

impl<'a> Reader<'a> {
    /// There is none while the call's stream is being captured.
    pub fn new(contents: &'a Contents, call: &'a Call<'a>, may_defer: bool) -> Option<Self> {
        let (driver, stream) = (driver::get()?, call.decode().stream().handle());
        // SAFETY: the stream is the one that the program's own call names.
        unsafe { driver.runs_work(stream) }.then_some(Self { contents, call, driver, stream, may_defer })
    }

    /// Sends a resource that is mapped.
    pub fn send_resource(&self, resource: u64, object: Object, hand_off: HandOff) -> Option<()> {
        match object {
            Object::LegacyBuffer { address, size, .. } => self.send_buffer(resource, address, size, hand_off),
            Object::Buffer { .. } => {
                // SAFETY: the resource is mapped.
                let (address, size) = unsafe { self.driver.mapped_pointer(resource) }?;
                self.send_buffer(resource, address, size, hand_off);
            }
            Object::Image { target } => self.send_image(resource, target, hand_off),
            Object::External => {}
        }
        Some(())
    }

    /// Sends a view that is live.
    pub fn send_view(&self, resource: u64, view: View, hand_off: HandOff) {
        match view {
            View::Buffer { size } => self.send_buffer(resource, resource, size, hand_off),
            View::Levels { count } => {
                for level in 0..count {
                    // SAFETY: the view is live.
                    let Some(array) = (unsafe { self.driver.array_level(resource, level) }) else { break };
                    self.send_array(resource, array, [0, level], hand_off);
                }
            }
            View::Frame(frame) if frame.is_pitched => {
                self.send_buffer(resource, frame.planes[0], frame.pitch * frame.shape.extent[1], hand_off);
            }
            View::Frame(frame) => {
                for (plane, array) in (0..).zip(frame.planes).filter(|&(_, array)| array != 0) {
                    self.send_array(resource, array, [plane, 0], hand_off);
                }
            }
        }
    }

    /// Has the launcher take a region from a slot, once the stream has got here. `None` if there is no slot for it.
    pub fn defer(&self, of: &Owner, from: ByteRegion, hand_off: Option<HandOff>) -> Option<()> {
        let send = |slot| self.send_reading(of, from, Some(slot), hand_off);
        // SAFETY: see `stream`. The call has just used the region, or it is a live resource's.
        self.driver
            .beside_captures(|| unsafe { self.contents.slots.copy(self.driver, from, self.stream, send) })
    }

    /// Waits until the stream has got here.
    pub fn wait(&self) -> Option<()> {
        // SAFETY: see `stream`.
        self.driver
            .beside_captures(|| unsafe { self.contents.waits.wait_for(self.driver, self.stream, self.call) })
    }

    fn send_buffer(&self, resource: u64, address: u64, size: u64, hand_off: HandOff) {
        self.send(
            Owner::SharedBuffer { resource },
            ByteRegion::line(Place::Device(address), 0, size),
            hand_off,
        );
    }

    /// The driver does not say how many layers and levels there are, so this goes on until it refuses one.
    fn send_image(&self, resource: u64, target: u32, hand_off: HandOff) {
        let has_layers = matches!(
            target,
            gl::TEXTURE_1D_ARRAY | gl::TEXTURE_2D_ARRAY | gl::TEXTURE_CUBE_MAP | gl::TEXTURE_CUBE_MAP_ARRAY
        );
        for layer in 0..if has_layers { u16::MAX.into() } else { 1 } {
            let send_level = |level| {
                // SAFETY: the resource is mapped.
                let array = unsafe { self.driver.mapped_array(resource, layer, level) }?;
                self.send_array(resource, array, [layer, level], hand_off)
            };
            if (0..u32::BITS).map_while(send_level).count() == 0 {
                break;
            }
        }
    }

    fn send_array(
        &self,
        resource: u64,
        array: u64,
        [layer, level]: [u32; 2],
        hand_off: HandOff,
    ) -> Option<()> {
        // SAFETY: the array is the resource's.
        let shape = unsafe { self.driver.array_shape(array) }?;
        let (extent, format, channels) =
            (shape.extent.map(|size| size.max(1) as u32), shape.format, shape.channels);
        let [width, height, depth] = extent.map(u64::from);
        let row = width * u64::from(channels) * channel_bytes(format)?;
        let from = ByteRegion::packed(Place::Array(array), [row, height, depth]);
        self.send(Owner::SharedImage { resource, layer, level, extent, format, channels }, from, hand_off);
        Some(())
    }

    fn send(&self, of: Owner, from: ByteRegion, hand_off: HandOff) -> Option<()> {
        if self.may_defer && self.defer(&of, from, Some(hand_off)).is_some() {
            return Some(());
        }
        self.wait()?;
        let mut bytes = Vec::new();
        let mut read = |take: &mut dyn FnMut(&[u8])| {
            for part in parts(from) {
                // SAFETY: see `stream`. The region is a live resource's.
                self.driver.beside_captures(|| unsafe { self.driver.read(part, &mut bytes, self.stream) })?;
                take(&bytes);
            }
            Some(())
        };
        if self.call.records_contents() {
            self.call.send_in_parts(of, read);
        } else {
            let (thread, mut offset) = (self.call.writer().thread, 0);
            read(&mut |part| self.call.writer().pieces(thread.into(), &mut offset, part))?;
            self.send_reading(&of, from, None, Some(hand_off));
        }
        Some(())
    }

    fn send_reading(&self, of: &Owner, from: ByteRegion, slot: Option<u32>, hand_off: Option<HandOff>) {
        let mut writer = self.call.writer();
        let reading = Reading { thread: writer.thread, of: of.clone(), size: from.bytes(), slot, hand_off };
        writer.reading(&reading);
    }
}

/// A whole buffer in runs of bytes, or a whole array in runs of rows.
fn parts(whole: ByteRegion) -> impl Iterator<Item = ByteRegion> {
    let [width, height, depth] = whole.extent;
    let bytes = if matches!(whole.place, Place::Array(_)) { width.max(1) } else { PART };
    let rows = (PART / bytes).max(1);
    let rows_of = move |z| (0..height).step_by(rows as usize).map(move |y| (y, z));
    (0..depth).flat_map(rows_of).flat_map(move |(y, z)| {
        (0..width).step_by(bytes as usize).map(move |x| ByteRegion {
            origin: [x, y, z],
            extent: [bytes.min(width - x), rows.min(height - y), 1],
            ..whole
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_a_buffer_or_an_array_once_and_in_order() {
        let boxes = |whole| Vec::from_iter(parts(whole).map(|part| (part.origin, part.extent)));
        let buffer = ByteRegion::line(Place::Device(0x1000), 0, PART + 5);
        assert_eq!(boxes(buffer), [([0, 0, 0], [PART, 1, 1]), ([PART, 0, 0], [5, 1, 1])]);
        let row = PART / 2;
        let array = ByteRegion::packed(Place::Array(1), [row, 3, 2]);
        let slice = |z| [([0, 0, z], [row, 2, 1]), ([0, 2, z], [row, 1, 1])];
        assert_eq!(boxes(array), [slice(0), slice(1)].concat());
    }
}
