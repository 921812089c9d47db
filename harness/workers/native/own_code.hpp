#pragma once

/// Sees to it that the project's own code is what runs. The current folder is the side's tree.
namespace kg::harness::native {

/// The loader lets libc or libtorch answer for a symbol that a plug-in defines too. This points
/// each such reference at the project's definition, as in a program of its own.
void bind_own_symbols(void* library);

/// Throws if the tree holds a library that its code needs, and the loader took another of that
/// name.
void require_own_libraries();

/// Whether any of the project's loaded code refers to torch.
bool own_code_uses_torch();

}  // namespace kg::harness::native
