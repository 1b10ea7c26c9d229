//! The rules that are built into the program.

/// In order of preference: the first rule that applies to a goal makes its first version.
pub const BUILT_IN: [(&str, &str); 13] = [
    ("probability.rules", include_str!("../../rules/probability.rules")),
    ("variables.rules", include_str!("../../rules/variables.rules")),
    ("independence.rules", include_str!("../../rules/independence.rules")),
    ("detours.rules", include_str!("../../rules/detours.rules")),
    ("equiprobability.rules", include_str!("../../rules/equiprobability.rules")),
    ("correlation.rules", include_str!("../../rules/correlation.rules")),
    ("invariance.rules", include_str!("../../rules/invariance.rules")),
    ("sampling.rules", include_str!("../../rules/sampling.rules")),
    ("dependence.rules", include_str!("../../rules/dependence.rules")),
    ("coarsening.rules", include_str!("../../rules/coarsening.rules")),
    ("lookahead.rules", include_str!("../../rules/lookahead.rules")),
    ("weights.rules", include_str!("../../rules/weights.rules")),
    ("algebra.rules", include_str!("../../rules/algebra.rules")),
];
