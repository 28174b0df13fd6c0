/* A C scope that ends with its block. */
#ifndef TENON_CPP_SCOPE_HPP
#define TENON_CPP_SCOPE_HPP

#include <tenon/cpp/error.hpp>
#include <tenon/scope.h>

namespace tenon
{

/* Frees the handles that C calls make on this thread while it lives, also when an exception passes.
 * It never frees a Tensor's handle, so code that calls only C++ functions needs no Scope. */
class [[nodiscard]] Scope
{
  public:
    Scope() : scope_(check(tn_scope_begin()))
    {
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

    /* If a scope around this one has ended first, C refuses the call, and nothing is left to do. */
    ~Scope()
    {
        tn_scope_end(scope_);
    }

  private:
    tn_scope *scope_;
};

} // namespace tenon
#endif
