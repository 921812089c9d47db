#include "harness/targets/kernel/op_kinds.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <sstream>
#include <string>

namespace kg::harness {
namespace {

struct Rule {
  std::string_view kind;
  /// Words, between spaces. One that starts with `*` may stand anywhere in the name.
  std::string_view names;
};

/// The first that matches wins.
constexpr std::array kRules{
    Rule{"compiled", "*compiled *triton_ *cpp_fused *dynamo *aotdispatcher"},
    Rule{"attention", "*attention *flash *fmha"},
    Rule{"convolution", "*convolution *conv1d *conv2d *conv3d *conv_"},
    Rule{"matmul",
         "mm bmm addmm baddbmm addbmm mv addmv dot outer einsum *matmul *linear_ linear *gemm "
         "*gemv *_mm"},
    Rule{"normalization", "*softmax *layer_norm *batch_norm *group_norm *rms_norm *instance_norm"},
    Rule{"reduction",
         "sum mean prod amax amin max min argmax argmin var std var_mean std_mean all any norm "
         "logsumexp "
         "topk sort median *cumsum *cumprod *reduce *vector_norm *pool *loss"},
    Rule{"allocation",
         "*empty resize zeros ones full zeros_like ones_like full_like new_zeros new_ones new_full "
         "arange"},
    Rule{"copy",
         "copy clone contiguous to to_copy cat stack fill zero repeat flip roll *pad *memcpy "
         "*memset"},
    Rule{
        "view",
        "view reshape select slice narrow transpose t mt permute expand squeeze unsqueeze "
        "as_strided "
        "unsafe_view reshape_alias flatten unflatten split chunk unbind detach alias view_as "
        "expand_as "
        "split_with_sizes resolve_conj resolve_neg lift_fresh item local_scalar_dense result_type"},
    Rule{"indexing", "*index *gather *scatter *embedding take masked_select nonzero"},
    Rule{"elementwise",
         "add sub rsub mul div neg abs exp expm1 log log1p log2 sqrt rsqrt pow square reciprocal "
         "sin cos "
         "erf round floor ceil sign where maximum minimum eq ne lt le gt ge lerp addcmul addcdiv "
         "tril "
         "triu bernoulli softplus mish *clamp *relu *gelu *silu *sigmoid *tanh *threshold "
         "*masked_fill "
         "*dropout *logical_ *bitwise_ *elementwise"},
};

}  // namespace

std::string_view kind_of_op(std::string_view name) {
  // Autograd's own nodes, such as MmBackward0, only call ops that have rows of their own.
  if (name.find("Backward") != name.npos && name.find("Compiled") == name.npos) return "other";
  if (name.starts_with("aten::")) name.remove_prefix(std::string_view("aten::").size());
  const std::string bare =
      boost::trim_copy_if(boost::to_lower_copy(std::string(name)), boost::is_any_of("_"));
  for (const Rule& rule : kRules) {
    std::istringstream words{std::string(rule.names)};
    for (std::string word; words >> word;) {
      if (word[0] == '*' ? bare.find(word.substr(1)) != bare.npos : bare == word) return rule.kind;
    }
  }
  return "other";
}

}  // namespace kg::harness
