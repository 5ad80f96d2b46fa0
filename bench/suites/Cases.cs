// Twenty short tests, each of another part of the runtime. The argument picks one.
using System;
using System.Collections.Generic;
using System.IO;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

static class Cases
{
    const string Text = "the quick brown fox jumps over the lazy dog";
    static int count;

    class Finalized { ~Finalized() { Interlocked.Increment(ref count); } }
    struct Pair<T> { public T First, Second; }

    static List<int> Numbers(int size)
    {
        var numbers = new List<int>();
        for (int i = 0; i < size; i++)
            numbers.Add(i * 7919 % size);
        return numbers;
    }

    static IEnumerable<int> Squares() { for (int i = 0; i < 100; i++) yield return i * i; }
    static int Fibonacci(int n) { return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2); }

    static readonly Func<bool>[] All = {
        () => { var n = Numbers(1000); n.Sort(); return n[999] == 999; },
        () => { var d = new Dictionary<string, int>(); foreach (var w in Text.Split(' ')) d[w] = 1; return d.Count == 8; },
        () => { var b = new StringBuilder(); for (int i = 0; i < 100; i++) b.Append(i); return b.Length == 190; },
        () => { try { throw new IOException(Text); } catch (IOException e) { return e.Message == Text; } },
        () => { try { return ((string)null).Length < 0; } catch (NullReferenceException) { return true; } },
        () => { for (int i = 0; i < 100; i++) new Finalized(); GC.Collect(); GC.WaitForPendingFinalizers(); return count > 0; },
        () => { var w = new WeakReference(Text); GC.Collect(); return w.IsAlive; },
        () => { var t = new Thread(() => count = 7); t.Start(); t.Join(); return count == 7; },
        () => Task.Run(() => Fibonacci(15)).Result == 610,
        () => (int)typeof(Math).GetMethod("Abs", new[] { typeof(int) }).Invoke(null, new object[] { -3 }) == 3,
        () => Encoding.UTF8.GetString(Encoding.UTF8.GetBytes(Text)) == Text,
        () => Convert.FromBase64String(Convert.ToBase64String(new byte[999])).Length == 999,
        () => (new DateTime(2024, 3, 1) - new DateTime(2024, 2, 1)).Days == 29,
        () => decimal.Round(decimal.Parse("10") / 4) == 2,
        () => { var s = new MemoryStream(); new BinaryWriter(s).Write(Text); return s.Length == 44; },
        () => { int sum = 0; foreach (int n in Squares()) sum += n; return sum == 328350; },
        () => { object o = new Pair<double> { First = 1, Second = 2 }; return ((Pair<double>)o).Second == 2; },
        () => { var m = new int[30, 30]; m[29, 29] = 1; return ((int[,])m.Clone())[29, 29] == 1; },
        () => (DayOfWeek)Enum.Parse(typeof(DayOfWeek), "Friday") == DayOfWeek.Friday,
        () => Math.Abs(Math.Exp(Math.Log(Math.PI)) - Math.PI) < 1e-9,
    };

    static int Main(string[] words) { return All[int.Parse(words[0])]() ? 0 : 1; }
}
