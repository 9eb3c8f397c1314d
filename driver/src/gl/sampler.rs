//! The sampler objects that override a texture's own filters.

use cugltrace_format::names::gl;

use super::current::{Current, answer};
use super::version::Feature;

impl Current<'_> {
    /// The minification and magnification filters of a unit's sampler object, or zeros if it has none.
    /// `None` if GL will not tell.
    pub fn sampler_filters(self, unit: u32) -> Option<[u32; 2]> {
        let sampler = if self.has(Feature::SAMPLERS) { self.bound_sampler(unit)? } else { 0 };
        if sampler == 0 {
            return Some([0; 2]);
        }
        // SAFETY: each filter is one number.
        let filter = |name| answer(|to| unsafe { self.glGetSamplerParameteriv(sampler, name, to) }) as u32;
        Some([gl::TEXTURE_MIN_FILTER, gl::TEXTURE_MAG_FILTER].map(filter))
            .filter(|filters| !filters.contains(&0))
    }

    fn bound_sampler(self, unit: u32) -> Option<u32> {
        let (wanted, mut sampler) = (gl::TEXTURE0.checked_add(unit)?, -1);
        // SAFETY: each query writes one number.
        unsafe {
            let active = self.integer(gl::ACTIVE_TEXTURE) as u32;
            if active == wanted {
                self.glGetIntegerv(gl::SAMPLER_BINDING, &mut sampler);
            } else if self.version().is_es {
                self.glActiveTexture(wanted);
                self.glGetIntegerv(gl::SAMPLER_BINDING, &mut sampler);
                self.glActiveTexture(active);
            } else {
                // Selecting the unit would go into a display list that the program is making.
                self.glGetIntegeri_v(gl::SAMPLER_BINDING, unit, &mut sampler);
            }
        }
        u32::try_from(sampler).ok()
    }
}
