//! Descriptions in earlier formats, as the current one. Their tensors are laid out as they still are.

use super::{Description, EngineDescription, ModelDescription};
use crate::Encoding;

/// Version 1 describes one model, whose inputs are all plain numbers.
pub(super) fn from_version_1(mut model: ModelDescription) -> Description {
    model.summary.columns = model.summary.inputs.iter().map(|input| input.name.clone()).collect();
    for input in &mut model.summary.inputs {
        input.encoding = Encoding::of_spread(input.spread);
    }
    if let EngineDescription::Committee(committee) = &mut model.engine {
        committee.noise_per_row = model.known_noise.is_some();
    }
    Description { format_version: 1, models: vec![model] }
}
