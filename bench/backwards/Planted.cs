using System;
using System.Runtime.InteropServices;
using System.Text;

// Makes one of the mistakes in planted.c, and goes on until that crashes the runtime.
static unsafe class Planted
{
    [DllImport("planted")] static extern void stream_open();
    [DllImport("planted")] static extern void stream_close();
    [DllImport("planted")] static extern long stream_tell();
    [DllImport("planted")] static extern void remember(void* reference);
    [DllImport("planted")] static extern void restore(void* reference);

    sealed class Holder
    {
        public object Item;
        public long Next;
    }

    public static object garbage;

    static void Churn(int arrays)
    {
        for (int i = 0; i < arrays; i++) {
            var array = new long[1000];
            for (int j = 0; j < array.Length; j++)
                array[j] = 0x7171717171717171;
            garbage = array;
        }
    }

    static Holder Make()
    {
        Churn(10);
        return new Holder { Item = new StringBuilder("item") };
    }

    static int Main(string[] args)
    {
        if (args[0] == "freed") {
            stream_open();
            stream_close();
            Churn(200);
            return (int)stream_tell();
        }
        Holder holder = Make();
        fixed (long* next = &holder.Next)
            remember(next - 1);
        GC.Collect(2, GCCollectionMode.Forced, true, true);
        fixed (long* next = &holder.Next)
            restore(next - 1);
        Churn(200);
        if (args[0] == "hole-collected")
            GC.Collect();
        return holder.Item.ToString().Length;
    }
}
