//! Pairs the contents at each map with those at its unmap.

use cugltrace_format::Effect;
use cugltrace_format::record::Owner;
use cugltrace_model::Scene;
use cugltrace_model::sharing::ResourceId;
use rustc_hash::FxHashMap;

use super::{Digests, Oddity, Summary};

#[derive(Default)]
pub(crate) struct HandOffs {
    pub digests: Digests,
    /// By process and resource, what each that is mapped held at first.
    at_map: FxHashMap<(u32, ResourceId), Vec<Summary>>,
    /// A kernel was launched and not run, so the bytes are not what the program would have made.
    has_skipped_kernel: bool,
}

impl HandOffs {
    /// Takes in a call that succeeded. For an unmap, gives each odd resource, its most telling oddity, and its bytes.
    pub fn follow(&mut self, scene: &Scene) -> Vec<(ResourceId, Oddity, Vec<Summary>)> {
        let (call, effect) = (scene.call, scene.call.function.effect);
        self.has_skipped_kernel |=
            scene.recording.simulated && matches!(effect, Effect::Launch | Effect::LaunchGraph);
        if self.has_skipped_kernel || !matches!(effect, Effect::MapResources | Effect::UnmapResources) {
            return Vec::new();
        }
        let mut by_handle = FxHashMap::<u64, Vec<Summary>>::default();
        for contents in &call.details().contents {
            if let Owner::SharedBuffer { resource } | Owner::SharedImage { resource, .. } = contents.of {
                by_handle.entry(resource).or_default().extend(self.digests.summary(contents));
            }
        }
        let mut odd = Vec::new();
        for (handle, id) in scene.named_resources() {
            let (Some(id), held) = (id, by_handle.remove(&handle).unwrap_or_default()) else { continue };
            if effect == Effect::MapResources {
                self.at_map.insert((call.process, id), held);
                continue;
            }
            let before = self.at_map.remove(&(call.process, id)).unwrap_or_default();
            if let Some(&oddity) =
                Oddity::of(&before, &held, scene.sharing.resources[id].loses_writes()).first()
            {
                odd.push((id, oddity, held));
            }
        }
        odd
    }
}
