"""A stand-in for the add-ons' static SpMM, with the real one's demands on its operands."""

import torch


class sparse:
    @staticmethod
    def block_coo_spmm(sparse, dense, mode):
        if mode != "sparse_dense" or sparse.layout != torch.sparse_coo or dense.dim() != 2:
            raise ValueError("expected a COO matrix by a 2-D dense one")
        if (sparse.sparse_dim(), sparse.dense_dim(), *sparse.shape[2:]) != (2, 2, 1, 1):
            raise ValueError("expected square blocks")
        rows, columns = sparse.indices()  # raises unless coalesced
        products = sparse.values().view(-1, 1).float() * dense[columns].float()
        out = products.new_zeros(sparse.shape[0], dense.shape[1])
        return out.index_add_(0, rows, products).to(dense.dtype)
